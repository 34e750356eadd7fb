"""Tiles of pairs, the one function that scores a tile, and what runs it."""
