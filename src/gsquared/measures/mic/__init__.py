"""The maximal and total information coefficients."""
