"""Other models, written from their descriptions."""
