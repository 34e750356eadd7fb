"""Null distributions, p-values and false discovery rates."""
