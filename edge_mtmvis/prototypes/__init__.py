"""Fuzzy c-means and the memory that is made of its prototypes. NumPy only."""
