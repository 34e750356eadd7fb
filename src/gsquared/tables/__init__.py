"""Reading files, and turning arrays and frames into typed columns."""
