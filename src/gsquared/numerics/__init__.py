"""Compiler options, vector arithmetic, ranks and scores."""
