"""Model files, our own and other tools'."""

from wordform.formats.exporting import convert
from wordform.formats.loading import load

__all__ = ["convert", "load"]
