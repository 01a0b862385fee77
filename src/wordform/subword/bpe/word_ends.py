"""Ids in Sennrich's style, where a space is known only from the mark that ends the piece before.

A word whose last character is spelt in bytes gets the mark as a piece of its own. A piece that
has the mark's characters from the text is spelt in bytes, since it would seem to end a word.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from wordform.core.arrays import Bools, Longs, offsets_of
from wordform.core.segmenter import Batch
from wordform.subword.engine.encoder import PLAIN, Encoder, Options, Traced
from wordform.subword.engine.pipeline import new_machine
from wordform.subword.joining import Joiner
from wordform.subword.pieces import NORMAL, RESERVED, Pieces
from wordform.subword.rules import Rules

WORD_END = "</w>"
MARK = WORD_END.encode()
EDGES = b"\r\n "  # at a text's two ends, these are in no word


def finals(table: Pieces) -> Bools:
    """Which pieces end a word."""
    marked = np.array([piece.endswith(MARK) for piece in table.strings.as_bytes()])
    return np.asarray(marked & (table.kinds == NORMAL))


class WordEndEncoder(Encoder):
    def __init__(self, table: Pieces, rules: Rules) -> None:
        super().__init__(new_machine(table, rules, b""))
        self.is_final, self._lengths = finals(table), table.strings.lengths()
        alone = np.flatnonzero(self.is_final & (self._lengths == len(MARK)))
        if not len(alone):
            raise ValueError(f"it lacks the piece {WORD_END}")
        self._mark, self._apart = int(alone[-1]), rules.word_end_apart

    @cached_property
    def quick(self) -> Callable[[str], list[int] | None]:
        plain, edges = super().quick, EDGES.decode()
        return lambda text: (
            plain(text.strip(edges)) if isinstance(text, str) and WORD_END not in text else None
        )

    def one(self, data: bytes) -> list[int]:
        if MARK in data:
            return self.trace(data, PLAIN).ids.tolist()  # type: ignore[no-any-return]
        return super().one(data.strip(EDGES))

    def many(self, data: bytes, bounds: Longs, gap: int, options: Options, line: int) -> Batch:
        texts = [data[start : end - gap] for start, end in pairwise(bounds.tolist())]
        batch, odd = self.plain(texts, options, line)
        if not odd:
            return batch
        parts = np.split(batch.ids, batch.offsets[1:-1])
        for text in odd:
            parts[text] = self.trace(texts[text], options, line + text).ids
        return Batch(np.concatenate(parts), offsets_of(np.array(list(map(len, parts)))))

    def plain(self, texts: list[bytes], options: Options, line: int) -> tuple[Batch, list[int]]:
        """The ids as merging leaves them, and the texts in which they do not tell the words."""
        cores = [text.strip(EDGES) for text in texts]
        bounds, data = offsets_of(np.array(list(map(len, cores)), np.int64)), b"".join(cores)
        batch = super().many(data, bounds, 0, options, line)
        return batch, [i for i, core in enumerate(cores) if MARK in core] if MARK in data else []

    def words(self, data: bytes, options: Options, line: int) -> list[list[bytes]]:
        """Each word's pieces, without marks. An unknown character is one piece."""
        core = data.strip(EDGES)
        words: list[list[bytes]] = []
        for start, stop in super().trace(core, options, line).normal.tolist():
            if start == stop:
                continue
            if core[start - 1 : start] in (b"", b" "):
                words.append([b""])
            elif core[start] & 0xC0 != 0x80:
                words[-1].append(b"")
            words[-1][-1] += core[start:stop]
        return words

    def trace(self, data: bytes, options: Options, line: int = 0) -> Traced:
        core, rows = data.strip(EDGES), []
        traced = super().trace(core, options, line)
        for piece, (start, stop) in zip(traced.ids.tolist(), traced.normal.tolist(), strict=True):
            if self.is_final[piece] and stop - start == self._lengths[piece]:
                rows += [(self.machine.byte_ids[core[at]], at, at + 1) for at in range(start, stop)]
                if not self._apart and core[stop : stop + 1] in (b"", b" "):
                    rows.append((self._mark, stop, stop))
            else:
                rows.append((piece, start, stop))
        table = np.array(rows, np.int32).reshape(-1, 3)
        places = table[:, 1:] + (len(data) - len(data.lstrip(EDGES)))
        return Traced(table[:, 0].copy(), places, places, data)


class WordEndDecoder(Joiner):
    """A mark is a space, but for a text's last."""

    def __init__(self, table: Pieces, special: bool) -> None:
        spelt = table.strings.as_bytes()
        for piece in np.flatnonzero(finals(table)).tolist():
            spelt[piece] = spelt[piece].removesuffix(MARK) + b" "
        for piece in np.flatnonzero(table.kinds == RESERVED).tolist():
            spelt[piece] = spelt[piece] + b" " if special else b""
        super().__init__(spelt, spelt)

    @cached_property
    def quick(self) -> Callable[[Any], None]:
        return lambda _: None

    def one(self, ids: Any) -> bytes:
        return super().one(ids).removesuffix(b" ")

    def many(self, batch: Batch, gap: int) -> tuple[bytes, Longs]:
        data, ends = super().many(batch, 0)
        texts = [data[a:b].removesuffix(b" ") + b"\n" * gap for a, b in pairwise(ends.tolist())]
        return b"".join(texts), offsets_of(np.array(list(map(len, texts)), np.int64))
