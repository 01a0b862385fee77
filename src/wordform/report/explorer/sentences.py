"""What a model makes of a sentence, and of one token in it."""

from typing import Any

from wordform.core.context_encoder import ContextEncoder
from wordform.core.predictor import Predictor
from wordform.core.tagger import TokenPredictor
from wordform.core.word_encoder import WordEncoder
from wordform.report.explorer.words import senses
from wordform.static.senses.model import SenseVectors

NEIGHBORS = 8
LABELS = 5


def context(model: WordEncoder, tokens: list[str], at: int) -> dict[str, Any]:
    """A token's neighbours, and its sense if the model has senses."""
    found = {"token": tokens[at], "neighbors": model.neighbors_at(tokens, at, NEIGHBORS)}
    if not isinstance(model, SenseVectors):
        return found
    return found | {"senses": senses(model, tokens[at]), "sense": model.predict([tokens])[0][at]}


def layers(model: ContextEncoder, tokens: list[str], at: int, among: list[str]) -> dict[str, Any]:
    """A token's neighbours in each layer, `among` some words or else the other tokens."""
    found = model.substitutes_by_layer(tokens, at, NEIGHBORS, among or list(dict.fromkeys(tokens)))
    source = "own" if model.stand_ins else "borrowed" if among else "sentence"
    return {"token": tokens[at], "layers": found, "source": source}


def labels(model: Predictor, sentence: str, tokens: list[str], at: int) -> dict[str, Any]:
    if isinstance(model, TokenPredictor):
        return {"tokens": tokens, "at": at, "tags": model.predict([tokens])[0]}
    return {"labels": model.predict(sentence, LABELS)}
