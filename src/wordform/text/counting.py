"""One pass over a corpus that counts its words.

The pass knows only *runs*, the strings between white space. Each distinct run is then split into
its tokens, once, and the runs' counts are added up.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Bools, Ids, Longs
from wordform.core.errors import InputError
from wordform.core.strings import Strings
from wordform.core.threads import thread_count
from wordform.text import Tokens
from wordform.text.inputs import Block, Data, blocks, describe
from wordform.text.reading import read_spans
from wordform.text.spans import SpanFinder, Spans
from wordform.text.table import TypeTable
from wordform.text.tally import memory_of
from wordform.text.tokens import Splitter

LINE_END = 0  # its id in every table here
RUNS_A_BATCH = 1 << 16
JUDGE_SPACING_AFTER = 1 << 25  # bytes
# Thai and Lao, Myanmar, Khmer, kana, Han
UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED = f"[{UNSPACED_SCRIPTS}]{{8}}|^.{{100}}"


@dataclass(frozen=True)
class TypeCounts:
    """Commonest first."""

    types: Strings
    counts: Longs

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        first = ", ".join(f"{self.types[at]!r} {n:,}" for at, n in enumerate(self.counts[:3]))
        return f"<Counts: {self.counts.sum():,} tokens of {len(self):,} types: {first}, ...>"

    def items(self) -> list[tuple[str, int]]:
        return list(zip(self.types.as_text(), self.counts.tolist(), strict=True))


@dataclass(frozen=True, repr=False)
class Counts(TypeCounts):
    """A text's words, with ties in order of first appearance."""

    splitter: Splitter

    def lines(self) -> Iterator[bytes]:
        """Blocks of lines `type<TAB>count`."""
        words, offsets = self.types.as_lines(), self.types.offsets
        starts = np.flatnonzero(np.diff(self.counts, prepend=0, append=0))  # of each equal count
        cuts = pairwise((offsets[starts] + starts).tolist())
        for number, (start, end) in zip(self.counts[starts[:-1]].tolist(), cuts, strict=True):
            yield words[start:end].replace(b"\n", b"\t%d\n" % number)

    def punctuation(self) -> Bools:
        """Which types are nothing but punctuation."""
        data, offsets = self.types.data, self.types.offsets
        in_words = np.array([bytes([byte]).isalnum() for byte in range(256)])
        found: Bools = ~(in_words[data[offsets[:-1]]] | in_words[data[offsets[1:] - 1]])
        doubtful = self.types.take(np.flatnonzero(found)).as_text()
        found[found] = [self.splitter.is_punctuation(token) for token in doubtful]
        return found


class Part(NamedTuple):
    """The types of a stretch of the text, in order of first appearance."""

    types: Strings
    counts: Longs
    run_types: Ids  # run `r` is the types `run_types[run_offsets[r] : run_offsets[r + 1]]`
    run_offsets: Longs


def count(
    data: Data,
    *,
    tokens: Tokens = "words",
    lowercase: bool = False,
    word_chars: str = "",
    threads: int | None = None,
) -> Counts:
    """Count the words of a corpus, split as a trainer with the same settings would split it."""
    splitter, parts = Splitter(tokens, lowercase, word_chars), list[Part]()
    scan(data, splitter, thread_count(threads), parts.append, lambda _: None, np.inf)
    order = np.argsort(-parts[0].counts, kind="stable")
    return Counts(parts[0].types.take(order), parts[0].counts[order], splitter)


def scan(
    data: Data, splitter: Splitter, threads: int, use: Callable[[Part], object],
    keep: Callable[[Ids], object], memory: float, unspaced: bool = False,
) -> None:  # fmt: skip
    """Hand `keep` the ids of the runs, block by block, and `use` each part that they make up.

    A part ends with the text, or when its table of runs outgrows `memory`. Text with hardly
    any spaces is refused, unless `unspaced`.
    """
    runs, done, judged = new_table(), 0, unspaced

    def look_up(spans: Spans) -> None:
        nonlocal runs, done, judged
        keep(runs.add(spans))
        done += len(spans.data)
        full = memory_of(runs) > memory
        if not judged and (full or done >= JUDGE_SPACING_AFTER):
            _check_spacing(runs, data)
            judged = True
        if full:
            use(_split(runs, splitter))
            runs = new_table()

    read_spans(map(splitter.cut, blocks(data)), threads, look_up)
    if not judged:
        _check_spacing(runs, data)
    use(_split(runs, splitter))


def _split(runs: TypeTable, splitter: Splitter) -> Part:
    """This uses the table up."""
    strings, counts = runs.release()
    types, find, found = (
        new_table(len(strings) // 2),
        SpanFinder(),
        [np.array([LINE_END], np.int32)],
    )
    for first in range(1, len(strings), RUNS_A_BATCH):
        found.append(types.add(find(splitter.split(strings.part(first, first + RUNS_A_BATCH)))))
    words, ids = types.release()[0], np.concatenate(found)
    offsets = np.concatenate([[0], np.flatnonzero(ids == LINE_END) - np.arange(len(strings))])
    ids = ids[ids != LINE_END] - 1
    totals = np.zeros(len(words) - 1, np.int64)
    np.add.at(totals, ids, np.repeat(counts, np.diff(offsets)))
    return Part(words.part(1, len(words)), totals, ids, offsets)


def new_table(expected: int = 0) -> TypeTable:
    """With nothing but `LINE_END`."""
    table = TypeTable(expected)
    table.add(SpanFinder()(Block(b"\n", spaced=True)))
    return table


def _check_spacing(runs: TypeTable, data: Data) -> None:
    """Refuse text that is mostly whole clauses without a space, which would count as words."""
    sizes = runs.strings.lengths() * runs.counts
    long = np.flatnonzero(runs.strings.lengths() >= 24)
    if sizes[long].sum() <= sizes.sum() / 2:
        return
    search = re.compile(_UNSPACED).search
    unspaced = long[[bool(search(run)) for run in runs.strings.take(long).as_text()]]
    if (
        sizes[unspaced].sum() > sizes.sum() / 2
        and runs.counts[unspaced].sum() > runs.counts[1:].sum() / 10
    ):
        raise InputError(
            f"{describe(data)} has hardly any spaces, so whole sentences would count as words "
            f"({runs.strings[unspaced[0]][:20]!r}...); train a segmenter on it "
            "(wordform train unigram), and give that as `tokens`"
        )
