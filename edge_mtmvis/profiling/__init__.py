"""Measuring what a window costs on this machine."""
