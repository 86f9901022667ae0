"""One file for each architecture. Nets see tensors, never strings."""
