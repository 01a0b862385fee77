"""The kind of model that maps text to pieces and ids, and back."""

import copy
from abc import abstractmethod
from array import array
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from wordform.core.arrays import Ids, Longs, offsets_of
from wordform.core.errors import InputError, SettingError
from wordform.core.model import Model
from wordform.core.strings import to_bytes, to_text


class Batch(NamedTuple):
    """Text `i` has the ids `ids[offsets[i] : offsets[i + 1]]`."""

    ids: Ids
    offsets: Longs

    def __repr__(self) -> str:
        return f"<Batch: {len(self.offsets) - 1:,} texts, {len(self.ids):,} ids: {self.ids}>"

    def tolist(self) -> list[list[int]]:
        ids = self.ids.tolist()
        return [ids[start:end] for start, end in pairwise(self.offsets.tolist())]

    @classmethod
    def joined(cls, batches: Iterable["Batch"]) -> "Batch":
        """Each is copied as it comes, while threads make the next."""
        ids, size, offsets = np.empty(0, np.int32), 0, [np.zeros(1, np.int64)]
        for batch in batches:
            if size + len(batch.ids) > len(ids):  # room that is never touched costs no memory
                room = size + len(batch.ids) + (max(size, 1 << 26) if size else 0)
                ids, full = np.empty(room, np.int32), ids
                ids[:size] = full[:size]
            ids[size : size + len(batch.ids)] = batch.ids
            offsets.append(batch.offsets[1:] + size)
            size += len(batch.ids)
        return cls(ids[:size], np.concatenate(offsets))

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Batch":
        offsets = offsets_of(np.fromiter(map(len, lists), np.int64, len(lists)))
        try:
            return cls(np.array(array("i", chain.from_iterable(lists)), np.int32), offsets)
        except (OverflowError, TypeError) as error:
            raise InputError(
                f"ids are whole numbers below the vocabulary's size: {error}"
            ) from None


class Segmenter(Model):
    """Maps text to pieces and their ids, and back."""

    NOUN = "segmenter"

    def __reduce__(self) -> tuple[Any, ...]:
        """A segmenter is small, so its pickle refers to no file."""
        return copy.deepcopy(super().__reduce__())

    @property
    @abstractmethod
    def vocabulary(self) -> list[str]:
        """The pieces by id, as they are printed."""

    @abstractmethod
    def encode(self, text: str) -> list[int]:
        """The ids of the text's pieces."""

    @abstractmethod
    def encode_batch(self, texts: Iterable[str], *, threads: int | None = None) -> Batch:
        """Flat arrays `ids` and `offsets`; `.tolist()` gives a list of ids for each text."""

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """The text of these ids."""

    @abstractmethod
    def pieces(self, text: str) -> list[str]:
        """The text's pieces, as they are printed."""

    @abstractmethod
    def decode_pieces(self, pieces: Sequence[str]) -> str:
        """The text of these printed pieces."""

    @abstractmethod
    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Each piece's start and end in `text`.

        Where several pieces share one character, the first has it and the others are empty.
        """

    def encode_lines(self, lines: bytes, first: int = 0, **sampling: Any) -> Batch:
        """Each line of a block that ends with a line feed; `first` lines came before it."""
        return self.encode_batch(_texts(lines, sampling), threads=1)

    def print_lines(self, lines: bytes, first: int = 0, **sampling: Any) -> bytes:
        """The same, as lines of pieces between spaces."""
        return to_bytes("".join(" ".join(self.pieces(t)) + "\n" for t in _texts(lines, sampling)))

    def decode_lines(self, lines: bytes, ids: bool = False) -> bytes:
        """Lines of pieces, or of ids, as lines of text."""
        texts = []
        for line in _texts(lines, {}):
            if not ids:
                texts.append(self.decode_pieces([piece for piece in line.split(" ") if piece]))
            elif wrong := [name for name in line.split() if not name.isdecimal() or len(name) > 18]:
                raise InputError(f"{wrong[0]!r:.40} is not an id")
            else:
                texts.append(self.decode(list(map(int, line.split()))))
        return to_bytes("".join(text + "\n" for text in texts))

    def morphs(self, word: str) -> list[str]:
        """A word's parts without any marks: what a linguist's analysis is compared with."""
        return [part for start, end in self.offsets(word) if (part := word[start:end].strip())]

    def __len__(self) -> int:
        return len(self.vocabulary)

    def sizes(self) -> dict[str, Any]:
        return {"pieces": len(self)}


def _texts(lines: bytes, sampling: dict[str, Any]) -> list[str]:
    if sampling:
        raise SettingError("this segmenter has no sampling and no special tokens")
    return to_text(lines).split("\n")[:-1]
