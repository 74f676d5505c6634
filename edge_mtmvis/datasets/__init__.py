"""The public data sets, from their publishers to the project's table."""
