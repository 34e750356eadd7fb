"""Measures that multiply two double-centred matrices of distances or similarities."""
