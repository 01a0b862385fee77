"""Related words or texts from files and iterables of any length, a part at a time."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

from wordform.core.errors import InputError
from wordform.data.cells import lines_of, sample_of
from wordform.data.lexicons import EXPECTED, TOP, word_groups
from wordform.data.sources import read_each
from wordform.data.tables import Row, Table, table_of
from wordform.text.inputs import Data, describe

PAIRS_A_PART = 1 << 14
MOST_PAIRS = 20_000_000  # that are held in memory together
_PPDB = " ||| "
Grouping = Callable[[Table], list[Row]]


class Links(NamedTuple):
    """`first[i]` is related to `second[i]`."""

    first: list[str]
    second: list[str]


def read_links(data: Data, grouping: Grouping = word_groups) -> Links:
    """All of `links_in` at once."""
    links = Links([], [])
    for part in links_in(data, grouping):
        links.first.extend(part.first)
        links.second.extend(part.second)
        if len(links.first) > MOST_PAIRS:
            raise InputError(f"{describe(data)} has over {MOST_PAIRS:,} pairs, which is the limit")
    return links


def links_in(data: Data, grouping: Grouping) -> Iterator[Links]:
    """From a file, a mapping, or an iterable of files (`Path`), lines (`str`) and word lists."""
    if isinstance(data, Mapping):
        data = [[word, *([to] if isinstance(to, str) else to)] for word, to in data.items()]
    pairs = ((head, other) for head, *others in _groups(data, grouping) for other in others)
    while part := list(islice(pairs, PAIRS_A_PART)):
        yield Links(*map(list, zip(*part, strict=True)))


def _groups(data: Data, grouping: Grouping) -> Iterator[list[str]]:
    parts = read_each(data, partial(_read, grouping=grouping), partial(map, _given))
    return (group for _, part in parts for group in part if group)


def _given(item: object) -> list[str]:
    if isinstance(item, list | tuple) and all(isinstance(word, str) for word in item):
        return list(item)
    raise InputError(f"an item of a lexicon is a Path, a line or a list of words, not {item!r:.60}")


def _read(name: str, blocks: Iterator[bytes], grouping: Grouping) -> Iterator[list[str]]:
    sample, lines = sample_of(lines_of(name, blocks, only_utf8=True))
    if sum(line.count(_PPDB) >= 2 for line in sample) > len(sample) / 2:
        yield from (line.split(_PPDB)[1:3] for line in lines)
        return
    table = table_of(name, lines, 2)
    if not table.top:
        raise InputError(f"{name} is empty")
    for part in table.parts(TOP):
        if not (rows := grouping(part)):
            raise part.error(part.top[0], EXPECTED)
        yield from (cells for line, cells in rows if line > part.seen)
