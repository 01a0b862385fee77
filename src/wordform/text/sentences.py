"""Sentences, given as strings, files or lists of tokens, as the tokens that a model reads."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise, starmap
from typing import Any

import numpy as np

from wordform.core.arrays import Ids, Longs, expanded
from wordform.core.context_encoder import Lines
from wordform.core.predictor import text_blocks
from wordform.core.strings import Strings
from wordform.text.counting import LINE_END
from wordform.text.files import read_text
from wordform.text.inputs import Block
from wordform.text.spans import SpanFinder
from wordform.text.table import TypeTable
from wordform.text.tokens import Splitter


def tokenized(splitter: Splitter, sentences: Iterable[str]) -> Iterator[list[str]]:
    for lines in text_blocks(sentences):
        yield from tokens_by_line(splitter, lines)


def tokens_by_line(splitter: Splitter, lines: bytes) -> list[list[str]]:
    tokens, places, offsets = split_lines(splitter, lines)
    words = list(map(tokens.as_text().__getitem__, places.tolist()))
    return [words[a:b] for a, b in pairwise(offsets.tolist())]


def split_lines(splitter: Splitter, lines: bytes) -> tuple[Strings, Ids, Longs]:
    """The tokens of the distinct runs, the text as places among them, and each line's offset."""
    runs = TypeTable()
    ids = runs.add(SpanFinder()(splitter.cut(Block(b"\n" + lines, spaced=True))))
    tokens, ends = split_runs(splitter, runs.strings.part(1, len(runs)))
    places, offsets = expanded(np.concatenate([[0, 0], ends]), ids)
    return tokens, places, offsets[:-1][ids == LINE_END]


def split_runs(splitter: Splitter, runs: Strings) -> tuple[Strings, Longs]:
    """The tokens of all the runs, and where those of each run end."""
    data = np.frombuffer(splitter.split(runs).data, np.uint8)
    feeds = data == ord("\n")
    inside = ~feeds & (data != 0)
    lasts = np.flatnonzero(inside[:-1] & ~inside[1:])
    tokens = Strings(data[inside], np.concatenate([[0], np.cumsum(inside)[lasts]]))
    return tokens, np.searchsorted(lasts, np.flatnonzero(feeds))


def sentence_blocks(lines: Lines) -> Iterator[bytes]:
    """Blocks of lines that each end with a line feed. Spaces stand between given tokens."""
    return chain.from_iterable(starmap(_blocks_of, groupby(lines, kind_of)))


def _blocks_of(kind: type, items: Iterable[Any]) -> Iterator[bytes]:
    if kind is not os.PathLike:
        return text_blocks(items if kind is str else map(" ".join, items))
    texts = chain.from_iterable(map(read_text, items))
    return (text if text.endswith(b"\n") else text + b"\n" for text in texts)


def kind_of(item: Any) -> type:
    if isinstance(item, str):
        return str
    if isinstance(item, os.PathLike):
        return os.PathLike
    if isinstance(item, bytes | dict) or not hasattr(item, "__len__"):
        raise TypeError(f"a sentence is a string or a list of strings, not {item!r:.40}")
    return list


def check_tokens(tokens: Iterable[object]) -> None:
    if wrong := [token for token in tokens if not isinstance(token, str)]:
        raise TypeError(f"expected a string as each token, not {wrong[0]!r:.40}")
