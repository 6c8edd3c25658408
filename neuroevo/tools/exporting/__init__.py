"""An agent as source code or an ONNX graph, for other programs to run."""
