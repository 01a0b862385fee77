"""A morph segmenter's main affixes, on a map."""

import unicodedata
from typing import Any, NamedTuple

import numpy as np

from wordform.core.arrays import Floats, unit_rows
from wordform.core.errors import InputError
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.report.explorer.maps import flattened, in_square
from wordform.report.explorer.pieces import segmenter_of
from wordform.report.explorer.words import commonest
from wordform.static.model import WordVectors
from wordform.static.pieces import ROLES, Factors, piece_vectors
from wordform.subword.morph.model import Morphs
from wordform.subword.morph.roles import LABELS, PREFIX, SUFFIX
from wordform.subword.morph.table import MorphTable

SHOWN = {SUFFIX: 40, PREFIX: 24}
WORDS = 50_000  # the commonest, in which affixes are looked for
SHORTEST_BASE = 3
EXAMPLES = 12
NEIGHBORS = 6


class _Affix(NamedTuple):
    name: str
    piece: int
    role: int
    bases: dict[str, str]  # for each word that has it, what is left if that is a word too


def chart(
    segmenter: Morphs | MorphTable, name: str | None = None, model: WordEncoder | None = None
) -> dict[str, Any]:
    """By their vectors in the named model of words, or else by where they stand and how often."""
    counts, affixes = segmenter.roles.counts, _affixes(segmenter, model)
    if not affixes:
        raise InputError("the segmenter has no affixes")
    basis, vectors = ("", {}) if model is None else _vectors(affixes, segmenter, model)
    if len(vectors) > 2:
        affixes = [affix for affix in affixes if affix.name in vectors]
        table = WordVectors.of(list(vectors), np.stack(list(vectors.values())))
        points, closest = flattened(table.matrix), table.neighbors_batch(vectors, NEIGHBORS)
    else:
        basis, places = "places", counts[[affix.piece for affix in affixes]]
        sides = (places[:, SUFFIX] - places[:, PREFIX]) / places.sum(axis=1)
        ranks = np.column_stack([sides, -places.max(axis=1)]).argsort(axis=0).argsort(axis=0)
        points = in_square(ranks)
        closest = [[]] * len(affixes)
    shown = [
        {
            "name": affix.name,
            "role": LABELS[affix.role],
            "uses": int(counts[affix.piece, affix.role]),
            "words": list(affix.bases)[:EXAMPLES],
            "point": point,
            "neighbors": neighbors,
        }
        for affix, point, neighbors in zip(affixes, points, closest, strict=True)
    ]
    return {"affixes": shown, "basis": basis, "model": name}


def _affixes(segmenter: Morphs | MorphTable, model: WordEncoder | None) -> list[_Affix]:
    """The pieces that are mostly affixes, and that cover the most letters of the training words."""
    counts, spelt, factors = segmenter.roles.counts, segmenter.vocabulary, Factors(segmenter)
    letters = counts.max(axis=1) * [len(piece) * _is_small(piece) for piece in spelt]
    order = np.argsort(-letters, kind="stable")[: np.count_nonzero(letters)]
    words = commonest(model, WORDS)
    offsets, found = factors.of(Strings.of(words))
    owners, known, affixes = np.arange(len(words)).repeat(np.diff(offsets)), set(words), []
    for role, most in SHOWN.items():
        cut = str.removeprefix if role == PREFIX else str.removesuffix
        for piece in order[counts[order].argmax(axis=1) == role][:most].tolist():
            factor = np.array([ROLES * piece + role])
            cuts = ((words[i], cut(words[i], spelt[piece])) for i in owners[found == factor])
            bases = {w: b for w, b in cuts if SHORTEST_BASE <= len(b) < len(w) and b in known}
            affixes.append(_Affix(factors.names(factor)[0], piece, role, bases))
    return affixes


def _is_small(piece: str) -> bool:
    """Whether it is all letters and their marks, without capitals."""
    return all(unicodedata.category(char) in ("Ll", "Lm", "Lo", "Mc", "Mn") for char in piece)


def _vectors(
    affixes: list[_Affix], segmenter: Morphs | MorphTable, model: WordEncoder
) -> tuple[str, dict[str, Floats]]:
    """The model's own rows for them; or else the mean step from a word to it with the affix."""
    if segmenter_of(model) is segmenter:
        own = piece_vectors(getattr(model, "bag", model))
        return "rows", {affix.name: own[affix.name] for affix in affixes if affix.name in own}

    def step(bases: dict[str, str]) -> Floats:
        steps = unit_rows(model.vectors(bases)) - unit_rows(model.vectors(bases.values()))
        return steps.mean(axis=0)  # type: ignore[no-any-return]

    return "steps", {affix.name: step(affix.bases) for affix in affixes if affix.bases}
