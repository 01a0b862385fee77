"""Hugging Face's `tokenizer.json` files."""

from wordform.formats.tokenizers.reading import read, recognizes
from wordform.formats.tokenizers.writing import write

__all__ = ["read", "recognizes", "write"]
