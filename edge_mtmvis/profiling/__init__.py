"""Measuring what a window costs: on this machine, on an Android device, or over ssh."""
