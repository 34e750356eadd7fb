"""Find dependence of any shape in data."""

__version__ = "0.1.0"
