"""What the page needs from Python: its files, the code that it takes from npm, and a way to a phone."""
