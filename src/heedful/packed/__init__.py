"""Texts as UTF-8 in memory that something else owns, such as an Arrow column."""
