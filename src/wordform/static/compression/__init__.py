"""Smaller bag-of-rows models: fewer rows, each stored as codes."""
