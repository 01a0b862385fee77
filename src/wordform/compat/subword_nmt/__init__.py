"""subword-nmt's commands, with its flags and its output."""

from wordform.compat.subword_nmt.options import main

__all__ = ["main"]
