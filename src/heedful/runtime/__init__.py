"""Inference from a model folder, without PyTorch."""
