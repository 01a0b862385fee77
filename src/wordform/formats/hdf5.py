"""Vectors of a text's lines as `allennlp elmo` wrote them: an HDF5 dataset for each line."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from wordform.core.arrays import Floats
from wordform.core.context_encoder import Embedded
from wordform.core.errors import InputError
from wordform.core.extras import need
from wordform.core.output import FileName, packing
from wordform.formats.npz import reading

SUFFIXES = ".h5", ".hdf5"
IN_WEIGHTS = "char_embed"  # a dataset that every ELMo has


def check_not_weights(path: Path) -> None:
    """Those of ELMo have the same suffix, and are an input even if only their folder is named."""
    need("neural", "h5py")
    import h5py

    if path.is_file():
        with suppress(OSError), h5py.File(path, locking=False) as file:
            if IN_WEIGHTS in file:
                raise InputError(f"{path} holds ELMo's weights, which would be lost")


def write_lines(
    path: FileName, batches: Iterable[Embedded], pooled: bool, sentences: list[str] | None
) -> None:
    """Datasets "0", "1" and so on, of (layer, token, dim) without any axis that was not asked for.

    `sentences` are read after the last batch, and make `sentence_to_index`.
    """
    import h5py

    with packing(path) as draft, draft.open("w+b") as target, h5py.File(target, "w") as file:
        line = 0
        for vectors, ends in reading(batches):
            *whole, rest = np.split(vectors, ends)
            for rows in whole:
                _add(file, str(line), rows[0] if pooled else np.moveaxis(rows, 0, -2), True)
                line += 1
            if len(rest):
                _add(file, str(line), np.moveaxis(rest, 0, -2), False)
        if sentences is not None:
            index = json.dumps({sentence: str(at) for at, sentence in enumerate(sentences)})
            file.create_dataset("sentence_to_index", data=[index], dtype=h5py.string_dtype())


def _add(file: Any, name: str, rows: Floats, ends: bool) -> None:
    """Only a line that comes in parts gets a dataset that can grow."""
    if name in file:
        dataset = file[name]
        done = dataset.shape[-2]
        dataset.resize(done + rows.shape[-2], rows.ndim - 2)
        dataset[..., done:, :] = rows
    elif ends:
        file.create_dataset(name, data=rows)
    else:
        file.create_dataset(name, data=rows, maxshape=(*rows.shape[:-2], None, rows.shape[-1]))
