"""An ONNX graph to C99 for microcontrollers. docs/microcontrollers.md says how to use it."""
