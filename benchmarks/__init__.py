"""Measures heedful beside its peers, and writes the figures in docs/."""
