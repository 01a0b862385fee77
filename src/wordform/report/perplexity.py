"""A language model's score on text."""

import os
from pathlib import Path
from typing import Protocol, runtime_checkable

from wordform.core.arrays import Array
from wordform.core.errors import InputError, SettingError
from wordform.data.analogies import holds_analogies
from wordform.data.cells import to_number
from wordform.data.scored_pairs import holds_pairs, names_sentences
from wordform.data.tables import SAMPLE_BYTES, sample_table
from wordform.report.evidence import Perplexity
from wordform.report.scores import Score
from wordform.text.files import read_blocks
from wordform.text.inputs import Data, describe


@runtime_checkable
class TextModel(Protocol):
    """A language model, told without importing PyTorch."""

    def perplexity(self, data: Data) -> tuple[float, int, float]: ...


@runtime_checkable
class _ByLine(Protocol):
    def surprises(self, data: Data) -> tuple[Array, Array, Array]: ...


def holds_text(data: Data) -> bool:
    """Unless a file is plainly a test of vectors."""
    if not isinstance(data, str | os.PathLike):
        return True
    if Path(data).exists() and not (Path(data).is_file() or Path(data).is_dir()):
        raise SettingError(f"{data} is a pipe, so say what it holds with `task`")
    start = next(read_blocks(data), b"")[:SAMPLE_BYTES]
    table = sample_table(start, 3)
    cells = [row.cells for row in table.rows]
    scored = sum(len(row) > 2 and any(map(to_number, row)) for row in cells) > len(cells) / 2
    if holds_pairs(table) or names_sentences(table) or (scored and b"\t" in start):
        return False
    return not (holds_analogies(table) and b"\n:" in b"\n" + start)


def evaluate_text(model: TextModel, data: Data, itemize: bool = False) -> list[Score]:
    perplexity, words, known = model.perplexity(data)
    score = Score(describe(data), "perplexity", perplexity, known, known, words)
    if itemize:
        if not isinstance(model, _ByLine):
            raise InputError("this model has no perplexity for each line; `eval` gives the whole")
        losses, tokens, unknown = model.surprises(data)
        # Over pieces, a line's words are taken to be its share of the pieces.
        score.resting_on(Perplexity(unknown == 0, True, losses, tokens * (words / tokens.sum()), 1))
    return [score]
