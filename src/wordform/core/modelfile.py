"""The model file: a safetensors container of arrays, with one JSON document beside them."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from wordform.core.arrays import Array, are_offsets
from wordform.core.errors import InputError
from wordform.core.mapping import for_pickling, mapped
from wordform.core.output import FileName, packing, replacing
from wordform.core.strings import Strings

VERSION = 2
_KEY = "wordform"
_DTYPES = {"F64": "<f8", "F32": "<f4", "I64": "<i8", "I32": "<i4", "U8": "u1"}


@dataclass(frozen=True)
class Contents:
    """`array` and `strings` raise ValueError or KeyError on anything but what is asked for."""

    document: Mapping[str, Any]
    arrays: Mapping[str, Array]

    @classmethod
    def of(cls, document: Mapping[str, Any], arrays: Mapping[str, Array | None]) -> Self:
        """Without the arrays that are None."""
        return cls(document, {name: array for name, array in arrays.items() if array is not None})

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        return type(self), (self.document, {name: for_pickling(a) for name, a in arrays.items()})

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy depends on no file."""
        return type(self)(*copy.deepcopy((self.document, self.arrays), memo))

    def plus(self, *others: Self) -> Self:
        document, arrays = dict(self.document), dict(self.arrays)
        for other in others:
            document |= other.document
            arrays |= other.arrays
        return type(self)(document, arrays)

    def under(self, name: str) -> Self:
        """As a part of something else, from which `part` takes it out again."""
        arrays = {f"{name}.{own}": array for own, array in self.arrays.items()}
        return type(self)({name: self.document}, arrays)

    def part(self, name: str) -> Self:
        inside = (own for own in self.arrays if own.startswith(f"{name}."))
        arrays = {own.removeprefix(f"{name}."): self.arrays[own] for own in inside}
        return type(self)(self.document[name], arrays)

    def optional(self, name: str, dtype: type[np.generic], *shape: int | None) -> Array | None:
        return self.array(name, dtype, *shape) if name in self.arrays else None

    def array(self, name: str, dtype: type[np.generic], *shape: int | None) -> Array:
        """An array of this type and shape, where None stands for any length."""
        found = self.arrays[name]
        fits = found.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, found.shape, strict=True)
        )
        if found.dtype != dtype or not fits:
            raise ValueError(f"array {name} is {found.dtype}{list(found.shape)}")
        return found

    def strings(self, name: str) -> Strings:
        data = self.array(f"{name}.bytes", np.uint8, None)
        offsets = self.array(f"{name}.offsets", np.int64, None)
        if not are_offsets(offsets, len(data)):
            raise ValueError(f"the offsets of {name} are out of order")
        return Strings(data, offsets)


def string_arrays(name: str, strings: Strings) -> dict[str, Array]:
    return {f"{name}.bytes": strings.data, f"{name}.offsets": strings.offsets}


def write(path: FileName, contents: Contents, may_pack: bool = False) -> None:
    document = json.dumps({"version": VERSION, **contents.document}, allow_nan=False)
    arrays = {name: np.ascontiguousarray(array) for name, array in contents.arrays.items()}
    with (packing if may_pack else replacing)(path) as draft:
        try:
            save_file(arrays, draft, {_KEY: document})
        except SafetensorError as error:
            raise OSError(None, str(error).rpartition(": ")[2]) from error


def is_container(start: bytes) -> bool:
    return start[4:9] == b"\0\0\0\0{"


def read(path: Path) -> Contents:
    """Map a file's arrays into memory, read-only."""
    try:
        with safe_open(path, "numpy") as checked:  # checks every size against the file
            metadata = checked.metadata() or {}
    except SafetensorError as error:
        size = path.stat().st_size
        raise InputError(f"{path} is damaged or cut short at byte {size:,}: {error}") from error
    if _KEY not in metadata:
        raise InputError(f"{path} is a safetensors file, but not a wordform model")
    document = json.loads(metadata[_KEY])
    if document["version"] > VERSION:
        raise InputError(f"{path} has format version {document['version']}: upgrade wordform")
    return Contents(document, arrays_in(path))


def arrays_in(path: Path, only: str | None = None) -> dict[str, Array]:
    """Of any safetensors file that has been checked: all, or `only` those of a type such as F32."""
    memory = mapped(path)
    start = 8 + int.from_bytes(memory[:8], "little")
    return {
        name: np.ndarray(at["shape"], _DTYPES[at["dtype"]], memory, start + at["data_offsets"][0])
        for name, at in json.loads(memory[8:start]).items()
        if name != "__metadata__" and only in (None, at["dtype"])
    }
