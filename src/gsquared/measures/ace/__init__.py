"""Alternating conditional expectations, and the super smoother under it."""
