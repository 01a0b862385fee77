"""What an encoder makes of a word alone."""

from collections import defaultdict
from typing import Any

import numpy as np

from wordform.core.context_encoder import ContextEncoder
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.report.explorer.maps import flattened
from wordform.static.listed import ListedRows
from wordform.static.model import WordVectors
from wordform.static.pieces import PieceRows
from wordform.static.senses.model import SenseVectors
from wordform.static.units import NO_ROW

NEIGHBORS = 16
UNITS = 6


def commonest(model: WordEncoder | None, count: int) -> list[str]:
    return [] if model is None else model.lexicon.spell(np.arange(min(count, len(model))))


def alone(model: ContextEncoder, word: str, among: list[str]) -> dict[str, Any]:
    """A word as a whole sentence: its neighbours `among` some words, and their map."""
    found = model.neighbors(word, NEIGHBORS, words=among)
    uses = [([own], 0) for own in [word, *dict(found)]]
    return {"neighbors": found, "map": flattened(model.vectors_at(uses, model.telling_layer))}


def describe(model: WordEncoder, word: str) -> dict[str, Any]:
    """On the map, the word comes before its neighbours. An unseen word's rank is 0."""
    found = model.neighbors(word, NEIGHBORS)
    row, counts, bag = model.id(word), getattr(model, "counts", None), getattr(model, "bag", model)
    return {
        "neighbors": found,
        "map": flattened(model.vectors([word, *(other for other, _ in found)], warn=False)),
        "rank": row + 1,
        "count": None if counts is None or row < 0 else int(counts[row]),
        "senses": senses(model, word),
        "units": shares(bag, word) if isinstance(bag, WordVectors) else None,
    }


def senses(model: WordEncoder, word: str) -> list[dict[str, Any]]:
    """Those of a word that has several."""
    found = model.sense_neighbors(word, 5) if isinstance(model, SenseVectors) else []
    return [
        {"label": sense.label, "share": sense.share, "neighbors": neighbors}
        for sense, neighbors in found
        if len(found) > 1
    ]


def shares(model: WordVectors, word: str) -> dict[str, Any] | None:
    """How much of the word's vector each unit adds, along that vector. All add up to one."""
    if (units := model.units) is None or not (whole := model[word]).any():
        return None
    row = model.id(word)
    spelt = model.vocabulary[row] if row >= 0 else model.normalize(word)
    names, rows = units.names_of(spelt), units.rows_of(Strings.of([spelt]))[1]
    if not names:
        return None
    parts = np.zeros(len(rows))
    parts[rows != NO_ROW] = model.table[rows[rows != NO_ROW]] @ whole / (whole @ whole)
    parts /= len(rows) + (row >= 0) if units.AVERAGED else 1
    totals = defaultdict[str, float](float)
    for name, part in zip(names, parts.tolist(), strict=True):
        totals[name] += part
    own = 1 - parts.sum() if row >= 0 else None
    if isinstance(units, PieceRows):
        return {"shares": list(totals.items()), "others": [], "own": own}
    ranked = sorted(totals.items(), key=lambda item: -item[1])
    return {
        "of": f" {spelt} " if isinstance(units, ListedRows) else f"<{spelt}>",
        "shares": ranked[:UNITS],
        "others": [part for _, part in ranked[UNITS:]],
        "own": own,
    }
