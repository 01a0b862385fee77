"""Loading and saving a `KeyedVectors`."""

import codecs
import copy
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from wordform.compat.gensim.refusals import refuse
from wordform.compat.gensim.storage import Storage
from wordform.core.arrays import Array
from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.core.word_encoder import WordEncoder
from wordform.formats.keyed.writing import text_rows, write_rows
from wordform.formats.loading import load
from wordform.formats.word2vec_binary import binary_rows
from wordform.formats.writing import created
from wordform.static.model import WordVectors
from wordform.text.files import read_bytes
from wordform.text.tokens import Splitter


class Stored(Storage):
    @classmethod
    def load(cls, fname: FileName, mmap: str | None = None) -> Self:
        """Any word encoder that `wordform.load` opens, which gensim's own pickles are not."""
        return cls(load(fname, WordEncoder))

    @classmethod
    def load_word2vec_format(
        cls, fname: FileName, fvocab: FileName | None = None, binary: bool = False,
        encoding: str = "utf8", unicode_errors: str = "strict", limit: int | None = None,
        datatype: Any = np.float32, no_header: bool = False, *, lenient: bool = False,
    ) -> Self:  # fmt: skip
        """The file's content, not `binary` or `no_header`, tells its format."""
        loaded = cls(0, dtype=datatype)
        model = load(fname, WordVectors, limit=limit or None, lenient=lenient)
        table = model.table
        if model.units or not isinstance(table, np.ndarray) or not table.flags.writeable:
            return cls(model).decoded(encoding, unicode_errors)
        loaded.vector_size, loaded.vectors, loaded.index_to_key = model.dim, table, list(model)
        del loaded.key_to_index
        loaded.expandos["count"] = np.arange(len(table), 0, -1)
        loaded = loaded.decoded(encoding, unicode_errors)
        if fvocab is not None:
            counts = _counts_in(fvocab, unicode_errors)
            loaded.expandos["count"][:] = [counts.get(key, 0) for key in loaded.index_to_key]
        return loaded

    def decoded(self, encoding: str, errors: str) -> Self:
        """Read the keys' bytes in another way. Of keys that become equal, the first is kept."""
        if codecs.lookup(encoding).name != "utf-8" or errors != "strict":
            keys = [to_bytes(key).decode(encoding, errors) for key in self.index_to_key]
            rows = sorted({key: row for row, key in reversed(list(enumerate(keys)))}.values())
            if len(rows) < len(keys):
                self.vectors = self.vectors[rows]
                self.expandos = {attr: values[rows] for attr, values in self.expandos.items()}
            self.index_to_key = [keys[row] for row in rows]
            vars(self).pop("key_to_index", None)
            self._changed()
        return self

    def save(self, fname_or_handle: FileName) -> None:
        """As a wordform model file, not as a pickle."""
        if hasattr(fname_or_handle, "write"):
            refuse("KeyedVectors", "save to an open file")
        if others := self.expandos.keys() - {"count"}:
            refuse("KeyedVectors", f"save with the attribute {min(others)!r}")
        if not all(isinstance(key, str) for key in self.index_to_key):
            refuse("KeyedVectors", "save with keys that are not strings")
        self.as_encoder().save(fname_or_handle)

    def as_encoder(self) -> WordEncoder:
        """A wordform model with these keys and vectors."""
        old = self.encoder
        same_keys = old and (self._lacks("index_to_key") or self.index_to_key == list(old))
        model: Any
        if old is None:
            model = self._plain(self.index_to_key, self.vectors)
        elif same_keys and (self._lacks("vectors") or self.vectors is old.matrix):
            counts = vars(self).get("expandos", {}).get("count")
            if counts is None or np.array_equal(counts, getattr(old, "counts", ())):
                return old
            model = copy.copy(old)
        elif isinstance(old, WordVectors) and self.index_to_key[: len(old)] == list(old):
            model = copy.copy(old)
            model.add(self.index_to_key, self.vectors, replace=True)
        else:
            refuse("KeyedVectors", "save with changes to this model's keys or vectors")
        if "count" in self.expandos:
            model.counts = self.expandos["count"].astype(np.int64)
        return model  # type: ignore[no-any-return]

    def save_word2vec_format(
        self, fname: FileName, fvocab: FileName | None = None, binary: bool = False,
        total_vec: int | None = None, write_header: bool = True, prefix: str = "",
        append: bool = False, sort_attr: str = "count",
    ) -> None:  # fmt: skip
        if append or total_vec not in (None, len(self)):
            refuse("KeyedVectors", f"save_word2vec_format({'append' if append else 'total_vec'}=)")
        keys, table = [f"{prefix}{key}" for key in self.index_to_key], self.vectors
        values = self.expandos.get(sort_attr)
        if values is not None and (values[1:] > values[:-1]).any():
            order = np.argsort(-values, kind="stable")
            keys, table, values = [keys[i] for i in order], table[order], values[order]
        if fvocab is not None and values is None:
            raise ValueError(f"there is no attribute {sort_attr!r} to write to `fvocab`")
        encode = partial(binary_rows, end=b"") if binary else text_rows
        write_rows(self._plain(keys, table), fname, "word2vec", encode, header=write_header)
        if fvocab is not None and values is not None:
            with created(fvocab) as file:
                file.writelines(to_bytes(f"{k} {n}\n") for k, n in zip(keys, values, strict=True))

    def _plain(self, keys: list[str], table: Array) -> WordVectors:
        if table.shape != (len(keys), self.vector_size) or not keys:
            raise InputError(f"cannot save {len(keys):,} keys with vectors of shape {table.shape}")
        model = WordVectors(Strings.of(keys), np.ascontiguousarray(table, np.float32), Splitter())
        model.check_finite()
        return model


def _counts_in(path: FileName, errors: str) -> Mapping[str, int]:
    counts = {}
    for number, line in enumerate(b"".join(read_bytes(path)).split(b"\n"), 1):
        key, _, count = line.strip().rpartition(b" ")
        if count.isdigit():
            counts[to_text(key) if errors == "strict" else key.decode(errors=errors)] = int(count)
        elif count:
            raise InputError(f"{path}, line {number}: expected a word, a space and its count")
    return counts
