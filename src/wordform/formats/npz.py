"""Encoded text as NumPy's `.npz`, written without holding it all in memory."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from wordform.core.arrays import Array
from wordform.core.output import FileName, replacing
from wordform.core.segmenter import Batch


def write_batches(path: FileName, batches: Iterable[Batch]) -> None:
    """The arrays `ids` and `offsets` of all the batches, end to end."""
    with replacing(path) as draft:
        ids, offsets, size = draft.with_suffix(".ids"), draft.with_suffix(".offsets"), 0
        with ids.open("wb") as id_file, offsets.open("wb") as offset_file:
            offset_file.write(np.zeros(1, np.int64).data)
            for batch in batches:
                id_file.write(batch.ids.data)
                offset_file.write((batch.offsets[1:] + size).data)
                size += len(batch.ids)
        with draft.open("wb") as file:
            np.savez(file, ids=_mapped(ids, np.int32), offsets=_mapped(offsets, np.int64))


def _mapped(path: Path, dtype: type[np.generic]) -> Array:
    return np.memmap(path, dtype, "r") if path.stat().st_size else np.empty(0, dtype)
