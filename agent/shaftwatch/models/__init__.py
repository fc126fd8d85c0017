"""The model format, and running its ONNX and JSON parts."""
