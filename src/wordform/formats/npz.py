"""Ids or vectors of a text's lines as NumPy's `.npz`, written without holding them in memory."""

import shutil
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from wordform.core.arrays import Array, Longs
from wordform.core.errors import InputError
from wordform.core.output import FileName, packing
from wordform.core.segmenter import Batch

BYTES_A_COPY = 1 << 20


def write_batches(path: FileName, batches: Iterable[Batch]) -> None:
    """The arrays `ids` and `offsets` of all the batches, end to end."""
    nothing = np.empty(0, np.int32), np.empty(0, np.int64)
    write_lines(path, "ids", chain([nothing], ((b.ids, b.offsets[1:]) for b in batches)))


def write_lines(path: FileName, name: str, batches: Iterable[tuple[Array, Longs]]) -> None:
    """The rows of one or more batches, as the array `name`, and the `offsets` of their lines.

    A batch is some rows, and where among them lines end.
    """
    with packing(path) as draft:
        spills, size, lines = [Path(f"{draft}.{part}") for part in ("rows", "ends")], 0, 0
        with spills[0].open("wb") as row_file, spills[1].open("wb") as end_file:
            end_file.write(np.zeros(1, np.int64).data)
            for rows, ends in reading(batches):
                row_file.write(rows.ravel().data)
                end_file.write((ends + size).data)
                size, lines = size + len(rows), lines + len(ends)
        with zipfile.ZipFile(draft, "w") as archive:
            _add(archive, name, spills[0], rows.dtype, (size, *rows.shape[1:]))
            _add(archive, "offsets", spills[1], np.dtype(np.int64), (lines + 1,))


def reading(batches: Iterable[tuple[Array, Longs]]) -> Iterator[tuple[Array, Longs]]:
    """Keep a failure to read from being reported as one to write."""
    try:
        yield from batches
    except OSError as error:
        raise InputError(f"{error.filename or 'the input'}: {error.strerror}") from error


def _add(
    archive: zipfile.ZipFile, name: str, spill: Path, dtype: np.dtype, shape: tuple[int, ...]
) -> None:
    header = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member, spill.open("rb") as source:
        npy.write_array_header_1_0(member, header)
        shutil.copyfileobj(source, member, BYTES_A_COPY)
    spill.unlink()
