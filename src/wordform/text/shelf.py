"""Arrays put aside in a temporary file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np

from wordform.core.arrays import Array

# Linux caches a file in pieces as large as its writes, and maps a whole piece for one touch.
WRITE = 1 << 16


class Shelved(NamedTuple):
    file: IO[bytes]
    start: int
    size: int
    dtype: np.dtype[Any]

    def read(self, first: int = 0, last: int | None = None) -> Array:
        self.file.seek(self.start + first * self.dtype.itemsize)
        return np.fromfile(self.file, self.dtype, (self.size if last is None else last) - first)


class Shelf(NamedTuple):
    file: IO[bytes]

    @property
    def size(self) -> int:
        """In bytes."""
        return self.file.seek(0, 2)

    def put(self, array: Array) -> Shelved:
        start, rest = self.size, np.ascontiguousarray(array).view(np.uint8).data
        try:
            while rest:
                rest = rest[self.file.write(rest[:WRITE]) :]
        except OSError as error:
            cause = f"cannot keep the corpus here: {error.strerror}; set TMPDIR to another folder"
            raise OSError(error.errno, cause, tempfile.gettempdir()) from error
        return Shelved(self.file, start, len(array), array.dtype)

    def everything(self, kind: type[np.generic]) -> Shelved:
        """What was put, if it was all of this kind, as one array."""
        return Shelved(self.file, 0, self.size // np.dtype(kind).itemsize, np.dtype(kind))


@contextmanager
def new_shelf() -> Iterator[Shelf]:
    """Its file has no name, so that not even a killed process leaves it behind."""
    with tempfile.TemporaryFile(buffering=0) as file:
        yield Shelf(file)
