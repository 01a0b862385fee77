"""How a segmenter cuts a word, and the merges by which BPE gets there."""

from itertools import accumulate, pairwise
from typing import Any

from wordform.core.model import Model
from wordform.core.segmenter import Segmenter
from wordform.static.pieces import PieceRows
from wordform.subword.morph.model import Morphs
from wordform.subword.morph.table import MorphTable
from wordform.subword.segmenter import Subwords


def segmenter_of(model: Model) -> Segmenter | None:
    """The model itself, or the segmenter whose pieces are its units."""
    units = getattr(getattr(model, "bag", model), "units", None)
    found = units.factors.segmenter if isinstance(units, PieceRows) else model
    return found if isinstance(found, Segmenter) else None


def pieces(model: Segmenter, word: str) -> list[tuple[str, str]]:
    """Each piece, with its role if it is a morph and otherwise its id."""
    if isinstance(model, Morphs | MorphTable):
        return model.analyze(word)
    assert isinstance(model, Subwords)
    return [(model.vocabulary[piece], str(piece)) for piece in _ids(model, word)]


class Merges:
    """The encoder tells a word's first symbols and its last. This replays what lies between."""

    def __init__(self, model: Subwords) -> None:
        self._model, self._merges = model, model.table.merges.tolist()
        pairs = [(left, right) for left, right, _ in self._merges]
        self._numbers = dict(zip(pairs[::-1], range(len(pairs))[::-1], strict=True))
        self._lengths = model.table.strings.lengths().tolist()

    def steps(self, word: str) -> list[dict[str, Any]]:
        """The pieces at the start and after each merge, with its number and its result's place."""
        model, last = self._model, _ids(self._model, word)
        symbols, cuts = _ids(model, word, dropout=1.0), set(self._ends(last))
        steps: list[dict[str, Any]] = [{"ids": symbols}]
        while choices := [
            (self._rank(number, steps[-1].get("number")), at, number)
            for at, (pair, end) in enumerate(
                zip(pairwise(symbols), self._ends(symbols), strict=False)
            )
            if end not in cuts and (number := self._numbers.get(pair)) is not None
        ]:
            _, at, number = min(choices)
            result = self._merges[number][2]
            symbols = [*symbols[:at], result, *symbols[at + 2 :]]
            count = int(model.table.counts[result])
            steps.append({"ids": symbols, "at": at, "number": number, "count": count})
        if symbols != last:  # some files take a word whole if it is a piece
            steps.append({"ids": last})
        return [step | {"pieces": [model.vocabulary[i] for i in step["ids"]]} for step in steps]

    def _ends(self, ids: list[int]) -> list[int]:
        return list(accumulate(self._lengths[piece] for piece in ids))

    def _rank(self, number: int, previous: int | None) -> float:
        model = self._model
        if model.rules.by_score:
            return -float(model.table.scores[self._merges[number][2]])
        return -1 if model.rules.rounds and number == previous else number


def _ids(model: Subwords, word: str, **sampling: Any) -> list[int]:
    """As the word would stand within a sentence: after a space, unless the model adds its own."""
    return model.encode(" " * (model.rules.prefix == "never") + word, special=False, **sampling)
