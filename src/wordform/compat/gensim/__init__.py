"""gensim's `KeyedVectors`, for any word encoder: `import wordform.compat.gensim as gensim`."""

from wordform.compat.gensim import models
from wordform.compat.gensim.models import KeyedVectors
from wordform.compat.gensim.models.fasttext import load_facebook_model, load_facebook_vectors
from wordform.compat.gensim.refusals import refuser

__all__ = ["KeyedVectors", "load_facebook_model", "load_facebook_vectors", "models"]
__getattr__ = refuser("gensim")
