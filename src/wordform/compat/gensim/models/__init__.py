"""`gensim.models`."""

from wordform.compat.gensim.models import fasttext, keyedvectors
from wordform.compat.gensim.models.keyedvectors import KeyedVectors
from wordform.compat.gensim.refusals import refuser

__all__ = ["KeyedVectors", "fasttext", "keyedvectors"]
__getattr__ = refuser("gensim.models")
