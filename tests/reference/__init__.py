"""Slow, literal versions of what the package computes quickly."""
