"""Learning: the first fit, the stages after it, and the model that they keep."""
