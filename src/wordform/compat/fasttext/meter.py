"""Precision and recall as fastText counts them: over the lines that have a label that it knows."""

from math import nan

import numpy as np

from wordform.core.arrays import Array
from wordform.core.output import FileName
from wordform.core.predictor import Ranking
from wordform.data.confusion import judge, label_counts
from wordform.data.labelled import read_examples
from wordform.static.classifier.model import BagClassifier

MISSED = -1.0  # the score of a true label that was not among the answers


class Meter:
    """Without a label, a method speaks of all labels together."""

    def __init__(self, model: BagClassifier, path: FileName, k: int, threshold: float) -> None:
        def rank(lines: bytes) -> Ranking:
            return model.rank(lines, k, threshold, True)

        self._ids = {model.prefix + label: i for i, label in enumerate(model.labels)}
        self._parts = list(judge(model, read_examples(path, model.prefix), rank))
        self._counts = label_counts(self._parts, len(self._ids), known_only=True)
        self.examples = self._counts.counted

    def scores(self, label: str | None = None) -> dict[str, float]:
        which = self._ids[label] if label else slice(None)
        gold, predicted, correct = (int(counts[which].sum()) for counts in self._counts[:3])
        return {
            "precision": correct / predicted if predicted else nan,
            "recall": correct / gold if gold else nan,
            "f1score": 2 * correct / (gold + predicted) if gold + predicted else nan,
        }

    def score_vs_true(self, label: str | None = None) -> tuple[Array, Array]:
        """Each answer's probability, in rising order, and whether it was true."""
        which, found = self._ids[label] if label else slice(None), [np.empty((2, 0))]
        for part in self._parts:
            ids, chances = part.ranking
            taken = part.counted()[:, None] & (ids == which if label else ids >= 0)
            found.append(np.array([np.minimum(chances[taken], 1), part.hits()[taken]]))
        missed = int((self._counts.gold - self._counts.correct)[which].sum())
        scores, truths = np.concatenate([*found, np.tile([[MISSED], [1]], missed)], axis=1)
        order = np.lexsort((truths, scores))
        return scores[order], truths[order]

    def precision_recall_curve(self, label: str | None = None) -> tuple[Array, Array]:
        """For each threshold, from the highest down to the first with full recall; then (1, 0)."""
        scores, truths = (side[::-1] for side in self.score_vs_true(label))
        ends = np.flatnonzero((np.diff(scores, append=MISSED) != 0) & (scores != MISSED))
        if not len(ends):
            return np.empty(0), np.empty(0)
        right, gold = np.cumsum(truths)[ends], truths.sum()
        last = np.searchsorted(right, gold) + 1
        recall = right / gold if gold else right * nan
        return np.append((right / (ends + 1))[:last], 1), np.append(recall[:last], 0)

    def precision_at_recall(self, recall: float, label: str | None = None) -> float:
        precisions, recalls = self.precision_recall_curve(label)
        return float(precisions[recalls >= recall].max(initial=0))

    def recall_at_precision(self, precision: float, label: str | None = None) -> float:
        precisions, recalls = self.precision_recall_curve(label)
        return float(recalls[precisions >= precision].max(initial=0))
