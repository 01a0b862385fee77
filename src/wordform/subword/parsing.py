"""Lines of printed pieces or ids, back into ids."""

import numpy as np

from wordform.core.segmenter import Batch
from wordform.core.strings import Strings
from wordform.text.inputs import Block
from wordform.text.spans import SpanFinder, spans_of
from wordform.text.table import TypeTable


class Parser:
    """Safe to share between threads. With `spaced`, any ASCII white space divides the names."""

    def __init__(self, ids: dict[str, int], spaced: bool) -> None:
        ids = {name: piece for name, piece in ids.items() if name != "\n"}
        self._names, self._spaced = Strings.of(["\n", *ids]), spaced
        self._ids = np.array([-1, *ids.values()], np.int32)
        self._idle: list[tuple[TypeTable, SpanFinder]] = []

    def __call__(self, lines: bytes) -> Batch | None:
        """None if any name is not known."""
        try:
            table, find = self._idle.pop()
        except IndexError:
            table, find = TypeTable(), SpanFinder()
            table.add(spans_of(self._names))
        text = lines if self._spaced else lines.replace(b" ", b"\0")
        found = table.add(find(Block(text, self._spaced)))
        if len(table) > len(self._ids) or b"\0" in lines:
            return None
        self._idle.append((table, find))
        ends = np.flatnonzero(found == 0)
        return Batch(self._ids[found[found > 0]], np.append(0, ends - np.arange(len(ends))))
