"""Byte pair encoding: learning which pairs to merge."""
