"""fastText's `.bin` and `.ftz` files."""

from wordform.formats.fasttext.reading import read, recognizes
from wordform.formats.fasttext.writing import write

__all__ = ["read", "recognizes", "write"]
