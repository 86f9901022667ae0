"""Fits, calibrates and exports models."""
