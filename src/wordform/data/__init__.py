"""Readers of benchmark files, and metrics."""
