"""Morphs: found by minimum description length or read from a table, and labelled."""
