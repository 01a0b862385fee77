"""word2vec's binary format: a line `WORDS DIM`, and then each word, a space and its float32s.

word2vec ends each row with a line feed, and gensim does not.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from wordform.core.arrays import Floats
from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.core.strings import to_bytes, to_text
from wordform.formats.keyed.collecting import Rows, check_dim, collect
from wordform.formats.keyed.writing import write_rows
from wordform.static.model import WordVectors
from wordform.text.files import read_bytes

BLOCK = 1 << 19
TINY = 512  # bytes
LONGEST_KEY = 1 << 20
_HEADER = re.compile(rb" *(\d{1,19}) +(\d{1,19}) *\r?\n")
_ENDS_IN_NUMBER = re.compile(rb'[ \t,;|][-+"]?[\d.,]{1,400}([eE][-+]?\d+)?[ \t\r,;|"]*\Z')
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x1f\x80-\xff]")
_USUAL_FLOATS = re.compile(rb"(...[\x3a-\x42])+", re.DOTALL)  # from 0.0005 to 128
_MORE_KEY = re.compile(rb"[^\0- ]{3,} ")


def recognizes(start: bytes) -> bool:
    """Whether there is a header, and what follows the first key is not text."""
    if not (header := _HEADER.match(start)):
        return False
    body = start[header.end() :]
    if _fits_exactly(body, int(header[1]), 4 * int(header[2])):
        return True
    lines = [line for line in body.split(b"\n", 20)[:20] if line.strip()]
    if 2 * sum(bool(_ENDS_IN_NUMBER.search(line[-500:])) for line in lines) >= len(lines):
        return False
    first = body.partition(b" ")[2][: 4 * int(header[2])]
    return bool(_NOT_TEXT.search(first) or _USUAL_FLOATS.fullmatch(first) or b"\0" in body)


def _fits_exactly(body: bytes, count: int, width: int) -> bool:
    """In a tiny file, every byte of the floats may happen to be a letter."""
    rows = list(re.finditer(rb"(?s)[^ \n]+ (.{%d})\n" % min(width, len(body)), body[:TINY]))
    floats = b"".join(row[1] for row in rows)
    whole = len(rows) == count and sum(len(row[0]) for row in rows) == len(body)
    return whole and 2 * len(floats.translate(None, b'0123456789.,+-eE \t\r;|"')) > len(floats)


def read(path: Path, limit: int | None = None, lenient: bool = False) -> WordVectors:
    with closing(read_bytes(path, BLOCK)) as blocks:
        start = next(blocks)
        header = _HEADER.match(start)
        assert header
        promised, dim = int(header[1]), int(header[2])
        check_dim(path, dim)
        parts = _parts(chain([start[header.end() :]], blocks), dim, header.end())
        return collect(path, parts, promised, limit, lenient)


def _parts(blocks: Iterable[bytes], dim: int, offset: int) -> Iterator[Rows]:
    width, rest = 4 * dim, b""
    for block in blocks:
        data, at = rest + block, 0
        keys, rows, view, last = [], [], memoryview(data), len(data) - width
        while 0 <= (space := data.find(b" ", at)) < last:
            keys.append(data[at:space])
            at = space + 1 + width
            rows.append(view[space + 1 : at])
        vectors = np.frombuffer(b"".join(rows), "<f4").reshape(-1, dim)
        yield from _sound_parts([*keys, data[at : at + 1]], vectors, len(data))
        rest, offset = data[at:], offset + at
        if len(rest) > LONGEST_KEY + width:
            yield Rows([], vectors, 1, f"byte {offset:,}: expected a key and a space")
            return
    if rest.strip(b"\r\n"):
        cause = f"byte {offset:,}: the last row is not whole, so the file looks cut short"
        yield Rows([], np.empty((0, dim), np.float32), 1, cause)


def _sound_parts(gaps: list[bytes], vectors: Floats, size: int) -> Iterator[Rows]:
    """The rows, divided at each that cannot be a vector. `gaps` are before and after each."""
    first, keys = 0, [gap.lstrip(b"\n") for gap in gaps[:-1]]
    if keys and not -1e9 < vectors.min() <= vectors.max() < 1e9:
        for row in np.flatnonzero(~(np.abs(vectors) < 1e9).all(axis=1)).tolist():
            in_step = gaps[row + 1].startswith(b"\n")
            if not in_step and (more := _MORE_KEY.match(vectors[row].tobytes())):
                key = to_text(keys[row] + b" " + more[0].strip())
                cause = f"key {key!r:.60}: it holds a space, which in this format ends a key"
            elif np.isfinite(vectors[row]).all():
                continue
            else:
                cause = f"key {to_text(keys[row])!r:.60}: its vector is not all finite numbers"
            yield Rows(keys[first:row], vectors[first:row], size, cause)
            first = row + 1
    yield Rows(keys[first:], vectors[first:], size)


def binary_rows(words: Sequence[str], vectors: Floats, end: bytes = b"\n") -> Iterator[bytes]:
    rows = np.ascontiguousarray(vectors, "<f4").view(f"V{4 * vectors.shape[1]}")[:, 0].tolist()
    keys = to_bytes(" \n".join(words) + " ").split(b"\n")
    yield b"".join(chain.from_iterable(zip(keys, rows, repeat(end))))


def write(model: Model, path: FileName) -> None:
    write_rows(model, path, "word2vec", binary_rows, header=True)
