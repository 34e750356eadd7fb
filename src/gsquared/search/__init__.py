"""Searching for the columns that drive a target, and for the links that no other columns explain."""
