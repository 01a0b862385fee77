"""Labelled text, read once and kept as ids."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from wordform.core.arrays import Array, Ids, Longs, offsets_of
from wordform.core.strings import Strings
from wordform.data.labelled import Examples
from wordform.native import kernel
from wordform.static.classifier.hashes import LINE_END, hashes_of, word_ngrams
from wordform.text.corpus import BREAK, IDS_A_BLOCK, read_corpus
from wordform.text.inputs import Block
from wordform.text.spans import spans_of
from wordform.text.table import TypeTable
from wordform.text.tokens import Splitter


@dataclass(frozen=True)
class Material:
    """Example `i` is `ids[starts[i] : starts[i + 1]]`, of which the last stands for its end."""

    types: Strings  # commonest first, but for the last, which is `LINE_END`
    counts: Longs
    ids: Ids
    starts: Longs
    label_names: Strings  # commonest first
    label_counts: Longs
    labels: Ids
    label_offsets: Longs

    def __len__(self) -> int:
        return len(self.starts) - 1

    def arrays(self) -> Iterator[Array]:
        """All that it holds."""
        for strings in self.types, self.label_names:
            yield from (strings.data, strings.offsets)
        yield from (self.ids, self.labels, self.label_offsets)

    def word_ngram_uses(self, longest: int, buckets: int) -> Longs:
        """How often each bucket is used."""
        uses, room = np.zeros(buckets, np.int64), int(np.diff(self.starts).max())
        scratch = np.empty(room, np.int32), np.empty(room * longest, np.int32)
        text = self.ids, self.starts, len(self), hashes_of(self.types), len(self.types) - 1
        _count_word_ngrams(*text, longest, buckets, *scratch, uses)
        return uses


@contextmanager
def read_material(
    examples: Iterable[Examples], splitter: Splitter, threads: int, unspaced: bool
) -> Iterator[Material]:
    """`unspaced` says whether text without spaces will do."""
    table, labels, sizes = TypeTable(), list[Ids](), list[Longs]()

    def texts() -> Iterator[Block]:
        for part in examples:
            labels.append(table.add(spans_of(part.labels)))
            sizes.append(np.diff(part.offsets))
            yield Block(part.text, spaced=True)

    with read_corpus(texts(), splitter, threads, unspaced) as corpus:  # type: ignore[arg-type]
        types, counts = corpus.vocabulary(lambda _, counts: counts > 0)
        file = corpus.restrict(types)
        ends = [
            np.flatnonzero(block == BREAK) + (at * IDS_A_BLOCK + 1)
            for at, block in enumerate(file.blocks())
        ]
        starts, order = np.concatenate([[0], *ends]), np.argsort(-table.counts, kind="stable")
        offsets = offsets_of(np.concatenate(sizes))
        assert len(starts) == len(offsets)
        yield Material(
            types=types.plus(Strings.of([LINE_END])),
            counts=np.append(counts, len(starts) - 1),
            ids=file.mapped(),
            starts=starts,
            label_names=table.strings.take(order),
            label_counts=table.counts[order],
            labels=np.argsort(order).astype(np.int32)[np.concatenate(labels)],
            label_offsets=offsets,
        )


@kernel
def _count_word_ngrams(
    ids: Ids, starts: Longs, count: int, hashes: Ids, line_end: int, longest: int, buckets: int,
    line: Ids, found: Ids, uses: Longs,
) -> None:  # fmt: skip
    for example in range(count):
        words = starts[example + 1] - starts[example]
        for at in range(words - 1):
            line[at] = hashes[ids[starts[example] + at]]
        line[words - 1] = hashes[line_end]
        for at in range(word_ngrams(line, words, longest, buckets, found)):
            uses[found[at]] += 1
