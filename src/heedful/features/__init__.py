"""Tokens to the arrays that models read. Everything here is fitted on training rows only."""
