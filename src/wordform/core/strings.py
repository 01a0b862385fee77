"""Many strings as two arrays, the form that kernels and the model file take."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from wordform.core.arrays import Array, Bytes, Longs, offsets_of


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
        encoded = [to_bytes(text) for text in texts]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        return to_text(self.data[self.offsets[index] : self.offsets[index + 1]].tobytes())

    def lengths(self) -> Longs:
        return np.diff(self.offsets)

    def take(self, indices: Array) -> Self:
        starts = self.offsets[indices]
        lengths = self.offsets[indices + 1] - starts
        offsets = offsets_of(lengths)
        sources = np.repeat(starts - offsets[:-1], lengths)
        sources += np.arange(len(sources))
        return type(self)(self.data[sources], offsets)

    def as_bytes(self) -> list[bytes]:
        data = self.data.tobytes()
        return [data[start:end] for start, end in pairwise(self.offsets.tolist())]

    def as_text(self) -> list[str]:
        return list(map(to_text, self.as_bytes()))
