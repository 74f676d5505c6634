"""What users choose between, and the defaults. This imports nothing heavy, so `--help` is quick."""

from typing import Literal

DateOrder = Literal["day", "month"]
LabelsClock = Literal["elapsed", "recorded"]
Format = Literal["onnx", "tflite"]
ExportFormat = Literal[Format, "c"]
Source = Literal["c", "h"]
"""The two files of the format `c`. No engine runs them, so they are no `Format`."""
Precision = Literal["fp32", "fp16", "int8"]
Protocol = Literal["new-people", "new-recordings", "stream", "personalise"]
ViewBy = Literal["position", "sensor"]

DEFAULT_LIVE_PORT = 8443
DEFAULT_WINDOW_S = 2.5
DEFAULT_MIN_EPISODE_S = 5.0
DEFAULT_UNKNOWN_RATE = 0.02
"""The greatest share of taught windows that may be answered `unknown`."""
Unlabelled = Literal["background", "ignore"]
