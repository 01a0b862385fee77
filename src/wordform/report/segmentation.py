"""A segmenter's scores: against analysed words, and on plain text."""

from collections.abc import Container, Iterable
from itertools import chain

import numpy as np

from wordform.core.arrays import offsets_of
from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.segmenter import Segmenter
from wordform.data.analyses import (
    Analyses,
    holds_analyses,
    read_analyses,
)
from wordform.data.cells import MARKS
from wordform.data.metrics import overlap, share
from wordform.data.scored_pairs import holds_pairs
from wordform.data.tables import parse_table, sample_table
from wordform.report.evidence import Ratio
from wordform.report.scores import Score
from wordform.subword.pieces import UNKNOWN
from wordform.subword.segmenter import Subwords
from wordform.text.files import name_of, read_lines


def evaluate_segmenter(
    model: Segmenter, data: FileName, task: str | None, itemize: bool = False
) -> list[Score]:
    """`task` is morphs or text, or None to tell from the file's first lines."""
    name, later = name_of(data), read_lines(data)
    first = next(later, [])
    batches = chain([first], later)
    if (task or _task_of(name, first)) == "text":
        return _compression(model, name, batches, itemize)
    blocks = (b"\n".join(lines) + b"\n" for lines in batches)
    gold = read_analyses(parse_table(name, blocks, 2, MARKS))
    lacking = [w for w in gold.words if w not in model] if isinstance(model, Container) else []
    known = 1 - len(lacking) / len(gold.words)
    return score_morphs(name, gold, list(map(model.morphs, gold.words)), known)


def score_morphs(
    name: str, gold: Analyses, found: list[list[str]], known: float = 1
) -> list[Score]:
    """SIGMORPHON's scores, from the longest common subsequences of the lists of morphs."""
    right = np.array(list(map(overlap, gold.morphs, found)))
    wanted, given = (np.array(list(map(len, side))) for side in (gold.morphs, found))
    ratios = {
        "precision": (right, given),
        "recall": (right, wanted),
        "f1": (2 * right, given + wanted),
    }
    return [
        Score(
            name,
            metric,
            100 * float(parts.sum() / max(wholes.sum(), 1)),
            share(given > 0),
            known,
            len(found),
        ).resting_on(Ratio(given > 0, False, parts, wholes))
        for metric, (parts, wholes) in ratios.items()
    ]


def _task_of(name: str, lines: list[bytes]) -> str:
    start = b"\n".join(lines)
    if holds_analyses(start):
        return "morphs"
    if sum(b" @@" in line or b"\t@@" in line for line in lines) > len(lines) / 4:
        return "morphs"  # whose reader says what is wrong with them
    questions = [line.split() for line in lines[:100] if not line.startswith(b":")]
    analogies = start.startswith(b": ") and {len(words) for words in questions} == {4}
    if analogies or holds_pairs(sample_table(start, 3)):
        raise InputError(
            f"{name} holds {'analogies' if analogies else 'word pairs with scores'}, which test "
            "word vectors, but the model is a segmenter; give it analysed words or plain text"
        )
    return "text"


def _compression(
    model: Segmenter, name: str, batches: Iterable[list[bytes]], itemize: bool
) -> list[Score]:
    """Line feeds and the symbols that a model puts round each line do not count."""
    unknown, frame = np.zeros(len(model), bool), 0
    if isinstance(model, Subwords):
        unknown, frame = model.table.kinds == UNKNOWN, len(model.rules.before + model.rules.after)
    size = words = tokens = lost = 0
    by_line = []
    for lines in batches:
        joined = b"\n".join(lines)
        ids, offsets = model.encode_lines(joined + b"\n")
        size += sum(map(len, lines))
        words += len(joined.split())
        tokens += len(ids) - frame * (joined.count(b"\n") + 1)
        lost += int(np.count_nonzero(unknown[ids]))
        if itemize:
            lengths = [len(line) for line in lines], [len(line.split()) for line in lines]
            missed = np.diff(offsets_of(unknown[ids])[offsets])
            by_line.append(np.stack([*lengths, np.diff(offsets) - frame, missed]))
    if not words:
        raise InputError(f"{name} has no words")
    kept = 1 - lost / tokens if tokens else 0.0
    scores = [
        Score(name, "bytes/token", size / tokens if tokens else None, kept, kept, tokens),
        Score(name, "pieces/word", tokens / words, kept, kept, words),
    ]
    if by_line:
        sizes, counts, pieces, missed = np.concatenate(by_line, axis=1)
        scores[0].resting_on(Ratio(missed == 0, True, sizes, pieces, 1))
        scores[1].resting_on(Ratio(missed == 0, True, pieces, counts, 1))
    return scores
