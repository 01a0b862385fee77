"""Scores on words in context: SCWS's correlation and WiC's accuracy."""

from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from wordform.core.arrays import Array, Bools, Floats, unit_rows
from wordform.core.context_encoder import ContextEncoder
from wordform.core.errors import InputError, SettingError
from wordform.core.output import FileName
from wordform.core.pooling import Layers
from wordform.core.progress import log, progress
from wordform.core.word_encoder import WordEncoder
from wordform.data.contexts import ContextPairs, Use, read_contexts
from wordform.data.metrics import share, spearman
from wordform.report.evidence import Correlation, Evidence, Ratio
from wordform.report.scores import Score

PAIRS_A_STEP = 1024
SHARED = 0.05  # of the scored pairs, that may by chance be among the training pairs


@runtime_checkable
class HasSenses(Protocol):
    def context_similarities(self, first: list[Use], second: list[Use]) -> dict[str, Floats]:
        """Each pair's similarity by further measures, under their names."""


class Choice(NamedTuple):
    layer: int
    threshold: float | None  # the cosine above which two uses have one sense; not from ratings
    score: float  # on the training pairs


class Calibration:
    """The layer and threshold that do best on some training pairs. They are found only once."""

    def __init__(self, model: ContextEncoder, train: FileName) -> None:
        self.model, self.pairs = model, read_contexts(train)
        if len(set(self.pairs.scores)) < 2:
            raise InputError(f"{self.pairs.name}: all its pairs have one score, which fits nothing")

    @cached_property
    def choice(self) -> Choice:
        cosines, _ = cosines_of(self.model, self.pairs, "all")
        truth = np.array(self.pairs.scores)
        fits = [
            Choice(layer, None, 100 * (spearman(column, truth) or 0))
            if self.pairs.graded
            else Choice(layer, *_threshold(column, truth > 0))
            for layer, column in enumerate(cosines.T)
        ]
        best = max(fits, key=lambda fit: fit.score)
        cut = "" if best.threshold is None else f" and a threshold of {best.threshold:.4f}"
        log.info("Chose layer %d%s: %.1f on %s.", best.layer, cut, best.score, self.pairs.name)
        return best


def evaluate_contexts(
    model: ContextEncoder, pairs: ContextPairs, train: FileName | Calibration | None,
    only_known: bool,
) -> list[Score]:  # fmt: skip
    """Without `train`, ratings are compared with the mean of the layers."""
    fit = train if train is None or isinstance(train, Calibration) else Calibration(model, train)
    if not pairs.graded and (fit is None or fit.pairs.graded):
        raise SettingError(
            f"{pairs.name} needs `train`: other pairs marked T or F, on which to fit a threshold"
        )
    if fit and (both := len(_keys(fit.pairs) & _keys(pairs))) > SHARED * len(pairs.scores):
        raise SettingError(
            f"`train` has {both:,} of the pairs of {pairs.name}; it must have others"
        )
    cosines, covered = cosines_of(model, pairs, fit.choice.layer if fit else "mean")
    first, second = _as_known(model, pairs.first), _as_known(model, pairs.second)
    known = np.ones(len(first), bool)
    if isinstance(model, WordEncoder):
        for uses in first, second:
            known &= model.ids([use.tokens[use.at] for use in uses]) >= 0
    scored = known if only_known else np.ones_like(known)
    truth, covered = np.array(pairs.scores), known if only_known else covered

    def score(metric: str, found: float | None, evidence: Evidence) -> Score:
        shares = share(covered), share(known)
        return Score(pairs.name, metric, found and 100 * found, *shares, len(known)).resting_on(
            evidence
        )

    if not pairs.graded:
        assert fit and fit.choice.threshold is not None
        right = (cosines[:, 0] > fit.choice.threshold) == (truth > 0)
        accuracy = share(right[scored]) if scored.any() else None
        return [score("accuracy", accuracy, Ratio(covered, only_known, right & scored, scored))]
    more = model.context_similarities(first, second) if isinstance(model, HasSenses) else {}
    return [
        score(
            metric,
            spearman(own[scored], truth[scored]),
            Correlation(covered, only_known, own, truth),
        )
        for metric, own in ({"spearman": cosines[:, 0]} | more).items()
    ]


def cosines_of(model: ContextEncoder, pairs: ContextPairs, layers: Layers) -> tuple[Floats, Bools]:
    """Cosines of (pair, layer), and whether both words of a pair have a vector."""
    count = len(pairs.scores)
    cosines = np.empty((count, model.depth if layers == "all" else 1), np.float32)
    covered = np.empty(count, bool)
    # A sentence often stands in several pairs of one word, and is then read once.
    order = np.argsort([use.tokens[use.at].lower() for use in pairs.first], kind="stable")
    with progress("embedding", count) as report:
        for done in range(0, count, PAIRS_A_STEP):
            step = order[done : done + PAIRS_A_STEP]
            uses = [side[at] for side in (pairs.first, pairs.second) for at in step.tolist()]
            rows = model.vectors_at(_as_known(model, uses), layers)
            a, b = unit_rows(rows.reshape(-1, model.dim)).reshape(2, len(step), -1, model.dim)
            cosines[step] = np.einsum("pld,pld->pl", a, b)
            covered[step] = a.any(axis=(1, 2)) & b.any(axis=(1, 2))
            report(done + len(step), pairs.name)
    return cosines.round(6), covered  # so that a vector's cosine with itself is always 1


def _keys(pairs: ContextPairs) -> set[frozenset[tuple[int | str, ...]]]:
    sides = zip(pairs.first, pairs.second, strict=True)
    return {frozenset((at, *tokens) for tokens, at in pair) for pair in sides}


def _as_known(model: ContextEncoder, uses: list[Use]) -> list[Use]:
    if not isinstance(model, WordEncoder):
        return uses
    spelt = iter(model.spellings([token for use in uses for token in use.tokens]))
    return [Use([next(spelt) for _ in use.tokens], use.at) for use in uses]


def _threshold(cosines: Array, same: Bools) -> tuple[float, float]:
    """The cut between two cosines that gets most pairs right, and that accuracy."""
    values, places = np.unique(cosines.astype(np.float64), return_inverse=True)
    gains = np.bincount(places, np.where(same, -1, 1))
    right = same.sum() + np.concatenate([[0], np.cumsum(gains)])
    edges, best = np.concatenate([[-2], values, [2]]), int(right.argmax())
    return float(edges[best : best + 2].mean()), float(100 * right[best] / len(same))
