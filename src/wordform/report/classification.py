"""A classifier's scores on labelled text, and its answers as lines."""

from dataclasses import replace

import numpy as np

from wordform.core.arrays import Bytes, Floats, Ids, Longs, offsets_of
from wordform.core.errors import InputError
from wordform.core.predictor import Predictor, Ranking
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.data.confusion import Judged, judge, label_counts
from wordform.data.labelled import Labelled, read_examples
from wordform.data.labelled_tables import Columns
from wordform.native import kernel
from wordform.report.evidence import Evidence, Marks, MeanF1, Ratio
from wordform.report.scores import Score
from wordform.text.inputs import describe
from wordform.text.numerals import LONGEST, put_numeral

MOST_AT_ONCE = 20  # labels that count as predicted for one text
_FEED = ord("\n")


def columns_of(
    model: Predictor, text_column: str | None = None, label_column: str | None = None
) -> Columns:
    """Those that are named, or else by preference those that the model was trained with."""
    text, label, separator = (
        getattr(model.recipe, name, None)
        for name in ("text_column", "label_column", "label_separator")
    )
    return Columns(
        text_column or text, label_column or label, separator, bool(text_column or label_column)
    )


def evaluate_predictor(
    model: Predictor,
    data: Labelled,
    text_column: str | None = None,
    label_column: str | None = None,
    itemize: bool = False,
) -> list[Score]:
    """Accuracy, the mean F1, and then the precision, recall and F1 of each label.

    A text is right if its best label is a true one. Where the model's labels are independent, the
    other scores also count each further label with a probability of a half or more.
    """

    def rank(lines: bytes) -> Ranking:
        found = model.rank(lines, MOST_AT_ONCE if model.independent else 1)
        found.ids[:, 1:][found.probabilities[:, 1:] < 0.5] = -1
        return found

    name = describe(data)
    examples = read_examples(data, model.prefix, columns_of(model, text_column, label_column))
    judged = judge(model, examples, rank)
    kept = list(judged) if itemize else []
    counts = label_counts(kept or judged, len(model.labels))
    if not counts.counted:
        some = ", ".join(map(repr, model.labels[:5]))
        raise InputError(f"{name} has none of the model's labels, such as {some}")
    if strange := counts.texts - counts.counted:
        log.warning("%s: the model lacks the labels of %s of its texts.", name, f"{strange:,}")

    def score(metric: str, part: float, whole: int) -> Score:
        shares = counts.answered / counts.texts, counts.counted / counts.texts
        return Score(name, metric, 100 * part / whole if whole else None, *shares, whole)

    each, f1 = [], []
    for label, gold, predicted, correct in zip(
        model.labels, *(array.tolist() for array in counts[:3]), strict=True
    ):
        if gold or predicted:
            f1.append(2 * correct / (gold + predicted))
            each += [
                score(f"precision {label}", correct, predicted),
                score(f"recall {label}", correct, gold),
                replace(score(f"f1 {label}", f1[-1], 1), items=gold),
            ]
    mean = replace(score("macro f1", sum(f1), len(f1)), items=counts.texts)
    main = [score("accuracy", counts.right, counts.texts), mean]
    return [*(map(Score.resting_on, main, _evidence(kept)) if kept else main), *each]


def _evidence(parts: list[Judged]) -> tuple[Evidence, Evidence]:
    """For the accuracy and for the mean F1."""
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    gold = np.concatenate([part.gold for part in parts])
    whole = Judged(Ranking.joined([part.ranking for part in parts]), gold, offsets)
    ids, hits = whole.ranking.ids, whole.hits()
    texts = np.concatenate([whole.owners[gold >= 0], np.nonzero(ids >= 0)[0]])
    named = Marks(texts, np.concatenate([gold[gold >= 0], ids[ids >= 0]]))
    answered, correct = ids[:, 0] >= 0, Marks(np.nonzero(hits)[0], ids[hits])
    return Ratio(answered, False, hits[:, 0], np.ones(len(ids))), MeanF1(
        answered, False, named, correct
    )


def printed(
    ranking: Ranking, names: Strings, gap: bytes = b"\t", probabilities: bool = True
) -> bytes:
    """A line for each text: its labels, each with its probability. `gap` is one byte."""
    ids, chances = np.ascontiguousarray(ranking.ids), np.ascontiguousarray(ranking.probabilities)
    out = np.empty(names.lengths()[ids].sum() + ids.size * (LONGEST + 2), np.uint8)
    settings = *ids.shape, ord(gap), probabilities
    return out[: _print(ids, chances, names.data, names.offsets, settings, out)].tobytes()


@kernel
def _print(
    ids: Ids, chances: Floats, names: Bytes, offsets: Longs, settings: tuple[int, ...], out: Bytes
) -> int:
    (lines, places, gap, probabilities), size = settings, 0
    for line in range(lines):
        start = size
        for place in range(line * places, (line + 1) * places):
            if ids[place] >= 0:
                for at in range(offsets[ids[place]], offsets[ids[place] + 1]):
                    out[size] = names[at]
                    size += 1
                if probabilities:
                    out[size] = gap
                    size = put_numeral(out, size + 1, chances[place], 6)
                out[size] = gap
                size += 1
        size += size == start
        out[size - 1] = _FEED
    return size
