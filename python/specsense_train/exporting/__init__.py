"""From a PyTorch module to one calibrated .onnx file."""
