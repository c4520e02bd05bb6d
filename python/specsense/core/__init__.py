"""Records, settings, units, times and plans. Nothing here is a block, or loads ONNX Runtime."""
