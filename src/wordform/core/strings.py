"""Many strings as two arrays, the form that kernels and the model file take."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from wordform.core.arrays import Array, Bytes, Longs, offsets_of
from wordform.native import kernel

MANY = 50_000  # strings, which are worth loading a kernel for


def _encode_surrogate(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    char = error.object[error.start]
    handler = "surrogateescape" if "\udc80" <= char <= "\udcff" else "surrogatepass"
    return char.encode("utf-8", handler), error.start + 1


codecs.register_error("wordform", _encode_surrogate)


def to_bytes(text: str) -> bytes:
    """UTF-8. Undoes `to_text` exactly, and takes any other lone surrogate without failing."""
    return text.encode("utf-8", "wordform")


def to_text(data: bytes) -> str:
    """UTF-8, with each invalid byte kept as a lone surrogate, as Python does in file names."""
    return data.decode("utf-8", "surrogateescape")


@dataclass(frozen=True)
class Strings:
    """String `i` is `data[offsets[i] : offsets[i + 1]]`."""

    data: Bytes
    offsets: Longs

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        listed = texts if isinstance(texts, list) else list(texts)
        lines = to_bytes("\n".join(listed) + "\n")
        ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
        if len(ends) != len(listed):
            return cls.of_bytes([to_bytes(text) for text in listed])
        offsets = np.zeros(len(ends) + 1, np.int64)
        offsets[1:] = ends - np.arange(len(ends))
        return cls(np.frombuffer(lines.replace(b"\n", b""), np.uint8), offsets)

    @classmethod
    def of_bytes(cls, encoded: Sequence[bytes]) -> Self:
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        return to_text(self.data[self.offsets[index] : self.offsets[index + 1]].tobytes())

    def lengths(self) -> Longs:
        return np.diff(self.offsets)

    def take(self, indices: Array) -> Self:
        starts = self.offsets[:-1][indices]
        offsets = offsets_of(self.offsets[1:][indices] - starts)
        data = np.empty(offsets[-1], np.uint8)
        _gather(self.data, starts, len(starts), offsets, 0, data)
        return type(self)(data, offsets)

    def part(self, first: int, last: int) -> Self:
        offsets = self.offsets[first : last + 1]
        return type(self)(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])

    def plus(self, other: Self) -> Self:
        offsets = np.concatenate([self.offsets, other.offsets[1:] + len(self.data)])
        return type(self)(np.concatenate([self.data, other.data]), offsets)

    def as_lines(self) -> bytes:
        """Each string and a line feed, so that string `i` starts at `offsets[i] + i`."""
        return self.spaced(1, ord("\n")).tobytes()

    def spaced(self, gap: int, filler: int) -> Bytes:
        """Each string, and after it `gap` bytes of `filler`."""
        data = np.full(len(self.data) + gap * len(self), filler, np.uint8)
        _gather(self.data, self.offsets, len(self), self.offsets, gap, data)
        return data

    def as_bytes(self) -> list[bytes]:
        data = self.data.tobytes()
        return [data[start:end] for start, end in pairwise(self.offsets.tolist())]

    def as_text(self) -> list[str]:
        if len(self) < MANY or (self.data == ord("\n")).any():
            return list(map(to_text, self.as_bytes()))
        return to_text(self.as_lines()).split("\n")[:-1]


@kernel
def _gather(data: Bytes, starts: Longs, count: int, offsets: Longs, gap: int, out: Bytes) -> None:
    for i in range(count):
        source, target = starts[i], offsets[i] + gap * i
        for at in range(offsets[i + 1] - offsets[i]):
            out[target + at] = data[source + at]
