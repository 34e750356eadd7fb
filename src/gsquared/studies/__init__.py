"""The relationships and experiments of the papers."""
