"""A screen as one HTML page to explore, which needs nothing else."""
