"""Limits that several packages hold users to. One that a single module applies stands in that module."""

MAX_ACTIVITIES = 128
"""For one person, on a device and on the fine-tuner."""
MAX_NAME_CHARACTERS = 100
MAX_STAGE_BYTES = 16 << 20
MAX_STAGE_WINDOWS = 4096
UNDO_FORGET_MINUTES = 15
"""How long a model's folder keeps a forgotten activity: enough to notice a slip."""
