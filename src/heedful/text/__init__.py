"""Tokens, their tags and lexicons."""
