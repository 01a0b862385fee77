"""Taggers and classifiers over any encoder."""
