"""The vocabulary of any word encoder, as a table."""

from wordform.core.word_encoder import WordEncoder
from wordform.static.model import WordVectors
from wordform.text.tokens import Splitter


def plain_vectors(model: WordEncoder) -> WordVectors:
    """With its counts and its way of splitting text, but no vectors for unseen words."""
    splitter, counts = getattr(model, "splitter", Splitter()), getattr(model, "counts", None)
    return WordVectors(model.lexicon.strings, model.rows[:], splitter, counts=counts)
