"""The device side: engines, the recognizer and its stream. It never imports torch."""
