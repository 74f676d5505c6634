"""From a trained model to verified ONNX and TFLite files."""
