"""Tests that need no exchangeable rows: adjust each column's features once, then multiply them in pairs."""
