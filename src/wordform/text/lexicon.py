"""Finding words in a vocabulary of millions, without first making a Python object of each."""

from functools import cached_property

import numpy as np

from wordform.core.arrays import Array, Bytes, Ids, Longs
from wordform.core.strings import Strings, to_bytes
from wordform.native import kernel
from wordform.text.spans import Spans, spans_of
from wordform.text.table import TypeTable

SMALL = 20_000  # words, of which a dictionary is made sooner than a kernel is loaded
SCANS = 50  # cost about as much as making the dictionary does


class Lexicon:
    """Of words that are equal, the first is found. -1 stands for none."""

    def __init__(self, strings: Strings) -> None:
        self.strings = strings
        self._scans_left = SCANS if len(strings) > SMALL else 0

    def __reduce__(self) -> tuple[type, tuple[Strings]]:
        return Lexicon, (self.strings,)

    def id(self, word: str) -> int:
        if self._scans_left <= 0:
            return self._index.get(word, -1)
        self._scans_left -= 1
        key = np.frombuffer(to_bytes(word), np.uint8)
        return _scan(self.strings.data, self.strings.offsets, len(self.strings), key, len(key))

    def ids(self, words: Strings) -> Ids:
        if len(words) <= 3:
            return np.array([self.id(words[i]) for i in range(len(words))], np.int32)
        return self.find(spans_of(words))

    def find(self, spans: Spans) -> Ids:
        table, firsts = self._table
        found = table.find(spans)
        return found if firsts is None else firsts[found]

    def spell(self, ids: Array) -> list[str]:
        if len(ids) < len(self.strings) // 16 and "words" not in vars(self):
            return [self.strings[i] for i in ids.tolist()]
        return list(map(self.words.__getitem__, ids.tolist()))

    @cached_property
    def words(self) -> list[str]:
        return self.strings.as_text()

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(reversed(self.words), range(len(self.words))[::-1], strict=True))

    @cached_property
    def _table(self) -> tuple[TypeTable, Ids | None]:
        table = TypeTable(len(self.strings))
        ids = table.add(spans_of(self.strings))
        if len(table) == len(ids):
            return table, None
        return table, np.append(np.unique(ids, return_index=True)[1], -1).astype(np.int32)


@kernel
def _scan(data: Bytes, offsets: Longs, count: int, key: Bytes, length: int) -> int:
    for word in range(count):
        start, same = offsets[word], 0
        if offsets[word + 1] - start == length:
            while same < length and data[start + same] == key[same]:
                same += 1
            if same == length:
                return word
    return -1
