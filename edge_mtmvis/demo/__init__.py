"""The demo, and the recordings that it runs on. LICENSE.txt has their credit."""
