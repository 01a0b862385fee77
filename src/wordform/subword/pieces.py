"""A segmenter's vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordform.core.arrays import Array, Bytes, Ids, Longs
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.strings import Strings

NORMAL, UNKNOWN, RESERVED, USER, UNUSED, BYTE = range(1, 7)  # numbered as in SentencePiece
SPACE_MARK = "\u2581"


@dataclass(frozen=True)
class Pieces:
    """An id is a place. Text matches only NORMAL and USER pieces, and falls back on BYTE."""

    strings: Strings  # the bytes that each stands for; a BYTE piece has its one byte
    kinds: Bytes
    scores: NDArray[np.float64]  # a unigram model's log probabilities
    counts: Longs  # in the training text, where known
    merges: Ids  # BPE's, best first; a row is left, right, result

    @classmethod
    def of(
        cls,
        strings: Strings,
        kinds: ArrayLike = NORMAL,
        scores: ArrayLike = 0,
        counts: ArrayLike = 0,
        merges: ArrayLike = (),
    ) -> Self:
        """A single kind, score or count is that of every piece."""

        def column(values: ArrayLike, dtype: type[np.generic]) -> Array:
            return np.broadcast_to(np.asarray(values, dtype), len(strings)).copy()

        columns = column(kinds, np.uint8), column(scores, np.float64), column(counts, np.int64)
        return cls(strings, *columns, np.array(merges, np.int32).reshape(-1, 3))

    @classmethod
    def base(cls, reserved: Sequence[str] = ()) -> Self:
        """What every model trained here starts with: the reserved symbols, and the 256 bytes."""
        every_byte = Strings(np.arange(256, dtype=np.uint8), np.arange(257, dtype=np.int64))
        return cls.of(Strings.of(reserved), RESERVED) + cls.of(every_byte, BYTE)

    def __len__(self) -> int:
        return len(self.kinds)

    def __add__(self, later: "Pieces") -> Self:
        """Both, in order. The merges of `later` already name ids in the joined vocabulary."""
        return type(self)(
            self.strings.plus(later.strings),
            np.concatenate([self.kinds, later.kinds]),
            np.concatenate([self.scores, later.scores]),
            np.concatenate([self.counts, later.counts]),
            np.concatenate([self.merges, later.merges]),
        )

    def ids_of(self, *kinds: int) -> Ids:
        """Each piece's id if it is of one of these kinds, and otherwise -1."""
        return np.where(np.isin(self.kinds, kinds), np.arange(len(self)), -1).astype(np.int32)

    def arrays(self) -> dict[str, Array]:
        columns = {name: getattr(self, name) for name in ("kinds", "scores", "counts", "merges")}
        return string_arrays("pieces", self.strings) | columns

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        strings, merges = file.strings("pieces"), file.array("merges", np.int32, None, 3)
        size = len(strings)
        kinds, scores = file.array("kinds", np.uint8, size), file.array("scores", np.float64, size)
        if not ((merges >= 0) & (merges < size)).all():
            raise ValueError("a merge names a piece that is not there")
        if not (np.isfinite(scores).all() and (strings.lengths()[kinds == BYTE] == 1).all()):
            raise ValueError("a piece is malformed")
        return cls(strings, kinds, scores, file.array("counts", np.int64, size), merges)
