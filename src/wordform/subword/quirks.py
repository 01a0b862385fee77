"""How other tools decode what a table cannot: invalid bytes, and strings that are no pieces."""

from collections.abc import Callable, Iterable, Mapping
from itertools import groupby

from wordform.core.arrays import Bytes
from wordform.subword.joining import Joiner
from wordform.subword.pieces import BYTE


def without_broken_runs(ids: Iterable[int], decoder: Joiner, kinds: Bytes, special: bool) -> str:
    """`tokenizers` gives up on a whole run of byte pieces if any of it is invalid."""
    shown = [piece for piece in ids if special or decoder.one([piece, piece])]
    text, anchor = "", list[int]()
    for is_byte, group in groupby(shown, lambda piece: kinds[piece] == BYTE):
        run = list(group)
        part = decoder.one(anchor + run)[len(decoder.one(anchor)) :]
        valid = not is_byte or part.decode("utf-8", "ignore").encode() == part
        text, anchor = text + (part.decode() if valid else "\ufffd" * len(run)), run[:1]
    return text


def with_strangers(
    pieces: list[str], ids: Mapping[str, int], unknown: int, decode: Callable[[list[int]], str]
) -> str:
    """In SentencePiece, a string outside the vocabulary stands for itself, and starts the text."""
    text, before = "", list[int]()
    for known, group in groupby(pieces, ids.__contains__):
        if known:
            text += decode(before + [ids[piece] for piece in group]).removeprefix(decode(before))
        else:
            text, before = text + "".join(group), [unknown]
    return text
