"""A trained network becomes ONNX. JAX traces it for any length, and each primitive is translated."""
