"""Segmented regression: straight lines in runs of x, with one common variance."""
