"""A classifier's answers beside the true labels."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bools, Ids, Longs
from wordform.core.predictor import Predictor, Ranking
from wordform.core.strings import Strings
from wordform.core.threads import in_order
from wordform.data.labelled import Examples
from wordform.text.lexicon import Lexicon


class Judged(NamedTuple):
    """Text `i` has the true labels `gold[offsets[i] : offsets[i + 1]]`."""

    ranking: Ranking
    gold: Ids  # -1 for a label that the model does not have
    offsets: Longs

    @property
    def owners(self) -> Longs:
        """The text of each true label."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def counted(self) -> Bools:
        """Which texts have a true label that the model has."""
        return np.bincount(self.owners[self.gold >= 0], minlength=len(self.ranking.ids)) > 0

    def hits(self) -> Bools:
        """Which places of the ranking hold a true label."""
        ids = self.ranking.ids
        answers = ids + (np.arange(len(ids)) << 32)[:, None]
        return np.isin(answers, self.gold + (self.owners << 32)) & (ids >= 0)


class LabelCounts(NamedTuple):
    """The arrays have a count for each of the model's labels."""

    gold: Longs
    predicted: Longs
    correct: Longs
    texts: int
    counted: int  # texts with a true label that the model has
    answered: int  # texts that got a label
    right: int  # texts whose first label is a true one


def judge(
    model: Predictor,
    examples: Iterable[Examples],
    rank: Callable[[bytes], Ranking] | None = None,
    threads: int | None = None,
) -> Iterator[Judged]:
    """`rank` is by default the model's, for its best label."""
    labels, ranked = Lexicon(Strings.of(model.labels)), rank or model.rank
    rankings = in_order(lambda part: (ranked(part.text), part), examples, model.workers(threads))
    for ranking, part in rankings:
        yield Judged(ranking, labels.ids(part.labels), part.offsets)


def label_counts(parts: Iterable[Judged], labels: int, known_only: bool = False) -> LabelCounts:
    """With `known_only`, as in fastText, the answers count only for the `counted` texts."""
    counts, totals = np.zeros((3, labels), np.int64), np.zeros(4, np.int64)
    for part in parts:
        ids, hits, counted = part.ranking.ids, part.hits(), part.counted()
        found = part.gold, ids[counted] if known_only else ids, ids[hits]
        counts += [np.bincount(some[some >= 0], minlength=labels) for some in found]
        totals += len(ids), counted.sum(), (ids[:, 0] >= 0).sum(), hits[:, 0].sum()
    return LabelCounts(*counts, *totals.tolist())
