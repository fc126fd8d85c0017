"""Writing models: ONNX graphs, checked against the trained originals, and the model folder."""
