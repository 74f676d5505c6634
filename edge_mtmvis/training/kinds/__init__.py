"""The trainers of the built-in kinds of network."""
