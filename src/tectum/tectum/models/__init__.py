"""Pretrained networks: their description, their files, and running them in ONNX Runtime."""
