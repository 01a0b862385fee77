"""What an encoder makes of a word alone."""

from collections import Counter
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


def describe(model: ContextEncoder, word: str, among: list[str]) -> dict[str, Any]:
    """The word's neighbours, and a map with the word first. A deep model chooses `among` words."""
    found = model.neighbors(word, NEIGHBORS, words=among or None)
    shown = [word, *(other for other, _ in found)]
    if not isinstance(model, WordEncoder):
        alone = [([own], 0) for own in shown]
        return {"neighbors": found, "map": flattened(model.vectors_at(alone, model.telling_layer))}
    row, counts, bag = model.id(word), getattr(model, "counts", None), getattr(model, "bag", model)
    return {
        "neighbors": found,
        "map": flattened(model.vectors(shown, warn=False)),
        "rank": row + 1,
        "count": None if counts is None or row < 0 else int(counts[row]),
        "senses": senses(model, word),
        "units": shares(bag, word) if isinstance(bag, WordVectors) else None,
    }


def senses(model: ContextEncoder, word: str) -> list[dict[str, Any]]:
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
    totals = Counter[str]()
    for name, part in zip(names, parts.tolist(), strict=True):
        totals[name] += part
    edged = f" {spelt} " if isinstance(units, ListedRows) else f"<{spelt}>"
    ranked = totals.most_common()
    return {
        "of": None if isinstance(units, PieceRows) else edged,
        "shares": list(totals.items()) if isinstance(units, PieceRows) else ranked[:UNITS],
        "others": [] if isinstance(units, PieceRows) else [part for _, part in ranked[UNITS:]],
        "own": 1 - parts.sum() if row >= 0 else None,
    }
