"""Files in and out. Reading ends with a frame, which `tables` then types."""
