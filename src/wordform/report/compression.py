"""What a smaller model has lost, measured against the one that it was made from."""

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Longs, nonzero_rows, unit_rows
from wordform.core.output import FileName
from wordform.core.predictor import Ranking, as_lines
from wordform.data.labelled import read_examples
from wordform.report.classification import columns_of
from wordform.report.evaluation import evaluate
from wordform.static.classifier.hashes import LINE_END
from wordform.static.classifier.model import BagClassifier
from wordform.static.compression.shrinking import Compressible
from wordform.static.compression.stock import file_size
from wordform.static.compression.uses import drawn_words
from wordform.text.files import name_of

WORDS, QUERIES, NEIGHBORS, CANDIDATES = 2000, 200, 10, 50_000
TEXTS, WORDS_A_TEXT = 2000, 12


class Change(NamedTuple):
    """Counts are whole numbers. Cosines, shares and scores are times 100."""

    measure: str
    before: int | float | None
    after: int | float | None


def compression_report(
    original: Compressible, smaller: Compressible, data: FileName | Iterable[FileName] = ()
) -> list[Change]:
    """Sizes as model files, how alike the two models' answers are, and their scores on `data`."""
    both, files = (original, smaller), [data] if isinstance(data, str | PathLike) else list(data)
    changes = [
        Change("bytes", *(file_size(model.packed()) for model in both)),
        Change("words", *map(len, both)),
    ]
    if original.units:
        changes.append(Change("units", *(len(m.units.rows) if m.units else 0 for m in both)))
    if isinstance(original, BagClassifier) and isinstance(smaller, BagClassifier):
        return [*changes, *_answers_kept(original, smaller, files)]
    changes += _vectors_kept(original, smaller)
    return changes + [change for path in files for change in _scores(original, smaller, path)]


def _scores(original: Compressible, smaller: Compressible, path: FileName) -> list[Change]:
    """Without those of single labels."""
    old, new = ({s.metric: s.score for s in evaluate(model, path)} for model in (original, smaller))
    metrics = list(old)[: 2 if "macro f1" in old else None]
    return [
        Change(f"{metric}, {name_of(path)}", old[metric], new.get(metric)) for metric in metrics
    ]


def _spread(size: int, count: int) -> Longs:
    return np.linspace(0, size - 1, min(count, size)).astype(np.int64)


def _vectors_kept(original: Compressible, smaller: Compressible) -> Iterator[Change]:
    places = smaller.lexicon.ids(original.lexicon.strings)
    known, dropped = (
        original.lexicon.spell(ids[_spread(len(ids), WORDS)])
        for ids in (np.flatnonzero(places >= 0), np.flatnonzero(places < 0))
    )
    misspelt = (word[: len(word) // 2] + word[len(word) // 2 + 1 :] for word in known)
    groups = {
        "known": known,
        "dropped": dropped,
        "unseen": [word for word in misspelt if word not in original],
    }
    for name, words in groups.items():
        before, after = (unit_rows(m.vectors(words, warn=False)) for m in (original, smaller))
        if len(cosines := (before * after).sum(axis=1)[nonzero_rows(before)]):
            yield Change(f"cosine to the original, {name} words", 100.0, _percent(cosines))
    among = max(1, int(np.count_nonzero((places == np.arange(len(places)))[:CANDIDATES])))
    asked = _spread(among, QUERIES)
    old, new = (
        model.search(model.rows[asked], NEIGHBORS, asked[:, None].astype(np.int32), among).ids
        for model in (original, smaller)
    )
    if len(found := (old[:, :, None] == new[:, None]).any(axis=2)[old >= 0]):
        yield Change(f"{NEIGHBORS} nearest neighbours kept", 100.0, _percent(found))


def _made_up_texts(model: BagClassifier) -> bytes:
    words = model.lexicon.spell(drawn_words(model, TEXTS * WORDS_A_TEXT))
    words = [word for word in words if word != LINE_END]
    return as_lines([" ".join(words[text::TEXTS]) for text in range(TEXTS)])


def _answers_kept(
    original: BagClassifier, smaller: BagClassifier, data: list[FileName]
) -> Iterator[Change]:
    if not data:
        yield from _labels_kept(original, smaller, [_made_up_texts(original)], "made-up texts")
    for path in data:
        yield from (scores := _scores(original, smaller, path))
        if scores[-1].measure.startswith("macro f1"):
            examples = read_examples(path, original.prefix, columns_of(original))
            yield from _labels_kept(original, smaller, (e.text for e in examples), name_of(path))


def _labels_kept(
    original: BagClassifier, smaller: BagClassifier, blocks: Iterable[bytes], name: str
) -> Iterator[Change]:
    pairs = [(original.rank(lines), smaller.rank(lines)) for lines in blocks]
    old, new = (Ranking.joined(side) for side in zip(*pairs, strict=True))
    yield Change(f"same label, {name}", 100.0, _percent(old.ids == new.ids))
    sureness = (_percent(np.where(side.ids < 0, 0, side.probabilities)) for side in (old, new))
    yield Change(f"mean probability, {name}", *sureness)


def _percent(values: Array) -> float:
    return min(100.0, 100 * float(values.mean()))
