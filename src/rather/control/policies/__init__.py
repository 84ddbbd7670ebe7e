"""The saved policy, in NumPy and as ONNX."""
