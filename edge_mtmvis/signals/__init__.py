"""Streams, resampling and windows. NumPy only."""
