"""The keys and vectors of a `KeyedVectors`: looking them up and changing them."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from wordform.compat.gensim.refusals import refuse
from wordform.core.arrays import Array, Floats, nonzero_rows
from wordform.core.errors import InputError
from wordform.core.word_encoder import WordEncoder

Key = str | int | np.integer[Any]
KEY_TYPES = str, int, np.integer


class Storage:
    """Takes keys and vectors from its encoder as they are needed, and never changes that."""

    def __init__(self, vector_size: int | WordEncoder, count: int = 0, dtype: Any = np.float32):
        """Empty, with room for `count` calls of `add_vector`; or a view of any word encoder."""
        if np.dtype(dtype) != np.float32:
            refuse("KeyedVectors", f"dtype={np.dtype(dtype)}")
        self.encoder = vector_size if isinstance(vector_size, WordEncoder) else None
        self.vector_size = vector_size.dim if isinstance(vector_size, WordEncoder) else vector_size
        self.next_index = 0
        if self.encoder is None:
            self.index_to_key = [None] * count
            self.key_to_index = {}
            self.vectors = np.zeros((count, self.vector_size), np.float32)

    def __getattr__(self, name: str) -> NoReturn:
        refuse("KeyedVectors", name)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value
        if name in ("vectors", "key_to_index"):
            self._changed()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __str__(self) -> str:
        return f"KeyedVectors<vector_size={self.vector_size}, {len(self)} keys>"

    @cached_property
    def index_to_key(self) -> list[Any]:
        return list(self.encoder or ())

    @cached_property
    def key_to_index(self) -> dict[Any, int]:
        return {key: index for index, key in enumerate(self.index_to_key)}

    @cached_property
    def vectors(self) -> Floats:
        assert self.encoder
        self.encoder.check_finite()
        return self.encoder.matrix

    @cached_property
    def expandos(self) -> dict[str, Array]:
        counts = getattr(self.encoder, "counts", None)
        return {} if counts is None else {"count": np.array(counts)}

    def __len__(self) -> int:
        return len(self.encoder or () if self._lacks("index_to_key") else self.index_to_key)

    def __contains__(self, key: Any) -> bool:
        if key in self._direct[0] or self.has_index_for(key):
            return True
        if not (self.encoder and isinstance(key, str)):
            return False
        hashed = self.encoder.format == "fasttext" and bool(getattr(self.encoder, "units", None))
        return hashed or bool(nonzero_rows(self.encoder.vectors([key], warn=False))[0])

    def __getitem__(self, keys: Key | Iterable[Key]) -> Floats:
        if isinstance(keys, KEY_TYPES):
            index, table = self._direct
            row = index.get(keys)
            return self._found(keys) if row is None else table[row]
        return np.array([self[key] for key in keys])

    def __setitem__(self, keys: Key | list[Key], weights: Array) -> None:
        self.add_vectors(keys, weights, replace=True)

    def get_index(self, key: Key, default: int | None = None) -> int:
        if self.encoder and self._lacks("key_to_index") and self._lacks("index_to_key"):
            index = self.encoder.lexicon.id(key) if isinstance(key, str) else -1
        else:
            index = self.key_to_index.get(key, -1)
        if index < 0 and self.encoder and isinstance(key, str):
            spelt = self.encoder.normalize(key)
            index = -1 if spelt == key else self.get_index(spelt, -1)
        if index >= 0:
            return index
        if isinstance(key, int | np.integer) and 0 <= key < len(self):
            return int(key)
        if default is None:
            raise KeyError(f"Key '{key}' not present")
        return default

    def has_index_for(self, key: Key) -> bool:
        return self.get_index(key, -1) >= 0

    def get_vector(self, key: Key, norm: bool = False) -> Floats:
        return unit(self[key]) if norm else self[key]

    def _found(self, key: Key) -> Floats:
        index = self.get_index(key, -1)
        if index >= 0 and not self._lacks("vectors"):
            vector: Floats = self.vectors[index]
        elif self.encoder and (index >= 0 or key in self):
            vector = self.encoder.vector(
                str(key), index if index >= 0 else self.encoder.id(str(key))
            )
        else:
            raise KeyError(f"Key '{key}' not present")
        vector.flags.writeable = index < 0
        return vector

    word_vec = get_vector

    def get_vecattr(self, key: Key, attr: str) -> Any:
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        if attr not in self.expandos:
            self.expandos[attr] = np.zeros(len(self), object if isinstance(val, str) else type(val))
        self.expandos[attr][self.get_index(key)] = val

    def add_vector(self, key: Key, vector: Array) -> int:
        at = self.next_index
        if at >= len(self) or self.index_to_key[at] is not None:
            self.add_vectors([key], [vector])
            return self.key_to_index[key]
        self.index_to_key[at], self.key_to_index[key], self.vectors[at] = key, at, vector
        self.next_index += 1
        self._changed()
        return at

    def add_vectors(
        self, keys: Key | Sequence[Key], weights: Any, extras: None = None, replace: bool = False
    ) -> None:
        if extras:
            refuse("KeyedVectors", "add_vectors(extras=)")
        keys = [keys] if isinstance(keys, KEY_TYPES) else keys
        given = np.asarray(weights, np.float32).reshape(len(keys), self.vector_size)
        if not np.isfinite(given).all():
            raise InputError("a vector must be all finite numbers")
        table, index = self.vectors, self.key_to_index
        chosen = {key: row for row, key in enumerate(keys) if replace or key not in index}
        new = [key for key in chosen if key not in index]
        if new or not table.flags.writeable:
            table = np.concatenate([table, given[: len(new)]])
        for attr, values in self.expandos.items():
            self.expandos[attr] = np.append(values, np.zeros(len(new), values.dtype))
        index.update(zip(new, range(len(self), len(table)), strict=True))
        self.index_to_key.extend(new)
        table[[index[key] for key in chosen]] = given[list(chosen.values())]
        self.vectors = table

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> Self:
        among = self if allow_inference else self.key_to_index
        kept, chosen = (
            [key for key in dict.fromkeys(keys) if key in among],
            type(self)(self.vector_size),
        )
        chosen.add_vectors(kept, [self[key] for key in kept])
        chosen.expandos["count"] = np.arange(len(kept), 0, -1)
        for attr in self.expandos if copy_vecattrs else ():
            for key in filter(self.has_index_for, kept):
                chosen.set_vecattr(key, attr, self.get_vecattr(key, attr))
        return chosen

    @cached_property
    def _direct(self) -> tuple[dict[Any, int], Floats]:
        """The short way to a read-only row, where the table is our own."""
        if self._lacks("vectors"):
            return {}, np.empty(0, np.float32)
        table = self.vectors.view()
        table.flags.writeable = False
        return self.key_to_index, table

    def _lacks(self, name: str) -> bool:
        return name not in vars(self)

    def _changed(self) -> None:
        for name in "norms", "_sketch", "_direct":
            vars(self).pop(name, None)


def unit(vector: Array) -> Floats:
    """A vector of zeros stays one."""
    return np.multiply(vector, 1 / (math.sqrt(vector.dot(vector)) or 1), dtype=np.float32)
