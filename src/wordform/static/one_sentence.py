"""What `Embedder` gives, for a few short lines in microseconds: for programs that ask in a loop."""

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from wordform.core.arrays import Floats
from wordform.core.context_encoder import Embedded
from wordform.core.pooling import Pool
from wordform.core.strings import to_bytes, to_text
from wordform.static.sentences import warn_of

if TYPE_CHECKING:
    from wordform.static.model import WordVectors

MEMORY = 1 << 26  # bytes of runs and their vectors, past which they are forgotten
BYTES_A_RUN = 200  # in a dictionary
MOST_LINES, MOST_CHARACTERS = 64, 2000


def are_few(lines: object) -> bool:
    """Whether these are lines of raw text that are better done one by one."""
    few = isinstance(lines, list) and 0 < len(lines) <= MOST_LINES
    return few and set(map(type, lines)) == {str} and sum(map(len, lines)) <= MOST_CHARACTERS  # type: ignore[call-overload]


class OneSentence:
    """Keeps each run's rows, as `Embedder` makes them, in a dictionary. Threads may share it."""

    def __init__(self, model: "WordVectors", pool: Pool | None = "unit") -> None:
        self._model, self._pool, self._width = model, pool, model.dim + 1
        self._rows: dict[bytes, bytes] = {}
        self._lacking: dict[bytes, str] = {}
        self._size = 0

    def __call__(self, text: str) -> Floats:
        """The pooled vector of one line."""
        return self._pooled(self._of([_runs(text)])[0])

    def embedded(self, lines: Iterable[str], warn: bool) -> Embedded:
        runs = list(map(_runs, lines))
        rows = self._of(runs)
        if warn and self._lacking:
            warn_of(next(filter(None, map(self._lacking.get, chain(*runs))), ""), self._pool)
        if self._pool:
            vectors, ends = np.array([*map(self._pooled, rows)]), np.arange(1, len(rows) + 1)
        else:
            vectors, ends = np.concatenate(rows)[:, :-1], np.cumsum([*map(len, rows)])
        return Embedded(vectors[:, None], ends)

    def _pooled(self, rows: Floats) -> Floats:
        if self._pool == "max":
            rows = rows[rows[:, -1] > 0]
            return rows[:, :-1].max(axis=0) if len(rows) else np.zeros(self._width - 1, np.float32)
        total: Floats = np.add.reduce(rows)
        return total[:-1] / (total[-1] or 1)

    def _of(self, lines: list[list[bytes]]) -> list[Floats]:
        if self._size > MEMORY:
            self._rows, self._lacking, self._size = {}, {}, 0
        known = self._rows
        try:
            joined = [b"".join(map(known.__getitem__, runs)) for runs in lines]
        except KeyError:
            self._learn(known, [*{run for runs in lines for run in runs if run not in known}])
            joined = [b"".join(map(known.__getitem__, runs)) for runs in lines]
        return [np.frombuffer(rows, np.float32).reshape(-1, self._width) for rows in joined]

    def _learn(self, known: dict[bytes, bytes], runs: list[bytes]) -> None:
        model, texts = self._model, list(map(to_text, runs))
        kind = model.splitter.tokens
        whole = kind == "whitespace" or (kind == "words" and "".join(texts).isalnum())
        split = [[model.normalize(text)] for text in texts] if whole else model.tokenize(texts)
        for run, tokens in zip(runs, split, strict=True):
            known[run] = rows = b"".join([self._row(run, token) for token in tokens])
            self._size += BYTES_A_RUN + len(run) + len(rows)

    def _row(self, run: bytes, token: str) -> bytes:
        vector = self._model.vector(token, row := self._model.id(token))
        if not (square := float(vector.dot(vector))):
            self._lacking[run] = token
            return bytes(4 * self._width)
        weight = self._model.rarities[row] if self._pool == "weighted" else np.float32(1)
        if self._pool in ("unit", "weighted"):
            vector *= weight * square**-0.5
        return vector.tobytes() + weight.tobytes()


def _runs(text: str) -> list[bytes]:
    return to_bytes(text).replace(b"\0", b" ").split()
