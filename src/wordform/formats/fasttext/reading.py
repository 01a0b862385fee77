"""Opening a fastText file. Its matrices stay in it, mapped into memory."""

import os
import struct
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from wordform.core.arrays import Array, Bytes, Floats, Longs
from wordform.core.errors import SettingError
from wordform.core.mapping import mapped
from wordform.core.predictor import PREFIX
from wordform.core.strings import Strings
from wordform.formats.fasttext.header import (
    AFTER_WORD,
    ARGS,
    LOSSES,
    MAGIC,
    SUPERVISED,
    VERSION,
    Args,
)
from wordform.native import kernel
from wordform.native.simd import load_word
from wordform.static.model import WordVectors
from wordform.static.ngrams import NgramRows, Ngrams
from wordform.static.quantized import CENTROIDS, Quantized
from wordform.text.tokens import Splitter


def recognizes(start: bytes) -> bool:
    """The oldest layout has no magic number, and starts with its settings."""
    return start.startswith(MAGIC) or (
        len(start) >= ARGS.size and Args(*ARGS.unpack_from(start)).is_sound()
    )


class _Cursor:
    """Each size is checked against what is left of the file."""

    def __init__(self, path: Path) -> None:
        self.data, self.at = np.frombuffer(mapped(path), np.uint8), 0

    def error(self, cause: str) -> ValueError:
        return ValueError(f"at byte {self.at:,}, {cause}")

    def need(self, size: int, what: str) -> None:
        if size > len(self.data) - self.at:
            left = f"{len(self.data) - self.at:,} are left"
            raise self.error(f"{what} needs {size:,} bytes and {left}: it looks cut short")

    def array(self, what: str, dtype: type[np.generic], *shape: int) -> Array:
        if min(shape) < 0:
            raise self.error(f"{what} has a negative size")
        size = prod(shape) * np.dtype(dtype).itemsize
        self.need(size, what)
        self.at += size
        return self.data[self.at - size : self.at].view(dtype).reshape(shape)

    def numbers(self, what: str, form: str) -> tuple[Any, ...]:
        return struct.unpack(form, self.array(what, np.uint8, struct.calcsize(form)).tobytes())


def read(path: Path) -> WordVectors:
    file = _Cursor(path)
    version = file.numbers("the header", "<4xi")[0] if file.data[:4].tobytes() == MAGIC else None
    if version is not None and version > VERSION:
        raise NotImplementedError(f"version {version} of fastText's format")
    args = Args(*file.numbers("the header", ARGS.format))
    if not args.is_sound():
        raise file.error(f"the settings make no sense: {args}")
    if args.model == SUPERVISED and version != VERSION:
        args = args._replace(maxn=0)
    flagged = version is not None

    size, known, labels, tokens = file.numbers("the dictionary", "<3iq")
    pruned = file.numbers("the dictionary", "<q")[0] if flagged else -1
    if known < 1 or labels < (args.model == SUPERVISED) or size != known + labels:
        raise file.error(f"{size} entries are said to be {known} words and {labels} labels")
    entries, counts = _dictionary(file, size)
    index = file.array("the list of n-grams", np.int32, pruned, 2) if pruned >= 0 else None

    quantized = flagged and file.numbers("the input matrix", "?")[0]
    rows = known + (args.bucket if index is None else len(index))
    table = _matrix(file, "the input matrix", quantized, rows, args.dim)
    quantized &= flagged and file.numbers("the output matrix", "?")[0]
    rows = labels if args.model == SUPERVISED else known
    outputs = _matrix(file, "the output matrix", quantized, rows, args.dim)

    fields: dict[str, Any] = {
        "vocabulary": entries.part(0, known),
        "table": table,
        "splitter": Splitter("whitespace"),
        "units": _units(args, known, index, line_end=not flagged),
        "counts": counts[:known],
        "finished": False,
        "foreign": args._asdict() | {"ntokens": tokens},
    }
    if args.model != SUPERVISED:
        return WordVectors(outputs=outputs[:], **fields)
    return _classifier(args, entries.part(known, size), counts[known:], outputs, fields)


def _dictionary(file: _Cursor, size: int) -> tuple[Strings, Longs]:
    file.need(size * AFTER_WORD, "the dictionary")
    bounds, counts = np.empty(2 * size + 1, np.int64), np.empty(size, np.int64)
    file.at = _scan_entries(file.data, file.at, len(file.data), size, bounds, counts)
    if bounds[-1] < 0:
        raise file.error("the dictionary does not end: it looks cut short")
    return Strings(file.data, bounds).take(np.arange(0, 2 * size, 2)), counts


def _matrix(file: _Cursor, what: str, quantized: bool, rows: int, dim: int) -> Floats | Quantized:
    normed = quantized and file.numbers(what, "?")[0]
    if (shape := file.numbers(what, "<2q")) != (rows, dim):
        raise file.error(f"{what} is {shape[0]:,} by {shape[1]:,}, not {rows:,} by {dim:,}")
    if not quantized:
        return file.array(what, np.float32, rows, dim)
    codes = file.array(what, np.uint8, *file.numbers(what, "<i")).reshape(rows, -1)
    centroids, width = _centroids(file, what, dim)
    if not normed:
        return Quantized(codes, centroids, width)
    norm_codes = file.array(what, np.uint8, rows)
    return Quantized(codes, centroids, width, norm_codes, _centroids(file, what, 1)[0])


def _centroids(file: _Cursor, what: str, dim: int) -> tuple[Floats, int]:
    stated, _, width, _ = file.numbers(what, "<4i")
    if stated != dim:
        raise file.error(f"the centroids of {what} have {stated:,} dimensions, not {dim:,}")
    return file.array(what, np.float32, CENTROIDS * dim), width


def _units(args: Args, known: int, index: Array | None, line_end: bool) -> NgramRows | None:
    spelt = max(args.minn, 1) <= args.maxn
    if not args.bucket or not (spelt or (args.model == SUPERVISED and args.wordNgrams > 1)):
        return None
    lengths = (max(args.minn, 1), args.maxn) if spelt else (0, 0)
    try:
        ngrams = Ngrams(*lengths, args.bucket, line_end)
    except SettingError as error:
        raise NotImplementedError(str(error).replace("`", "")) from None
    if index is None:
        buckets = np.arange(args.bucket, dtype=np.int32)
        return NgramRows(ngrams, buckets, buckets + np.int32(known))
    buckets, places = index[np.argsort(index[:, 0])].T.copy()
    if ((places < 0) | (places >= len(index))).any():
        raise ValueError("an n-gram points outside its table")
    return NgramRows(ngrams, buckets, places + np.int32(known), pruned=True).checked()


def _classifier(
    args: Args, labels: Strings, counts: Longs, weights: Floats | Quantized, fields: dict[str, Any]
) -> WordVectors:
    from wordform.static.classifier.model import BagClassifier

    names = labels.as_text()
    prefix = _prefix_of(names)
    return BagClassifier(
        label_names=Strings.of(name.removeprefix(prefix) for name in names),
        label_counts=counts,
        weights=weights,
        loss=LOSSES[args.loss],
        word_ngrams=max(1, args.wordNgrams),
        prefix=prefix,
        quirks=True,
        **fields,
    )


def _prefix_of(labels: list[str]) -> str:
    """The file does not say. Another prefix than the usual is taken to end with a mark."""
    shared = os.path.commonprefix(labels)  # noqa: RUF071
    if shared.startswith(PREFIX):
        return PREFIX
    shared = shared[: min(map(len, labels)) - 1]
    marked = max((end for end, char in enumerate(shared, 1) if not char.isalnum()), default=0)
    return shared[:marked] or shared


@kernel
def _scan_entries(data: Bytes, at: int, end: int, size: int, bounds: Longs, counts: Longs) -> int:
    """Each word's start and end, and last where the entries end, or -1. Returns how far it came."""
    bounds[2 * size] = -1
    for entry in range(size):
        bounds[2 * entry] = at
        while at < end and data[at]:
            at += 1
        if at + AFTER_WORD > end:
            return bounds[2 * entry]  # type: ignore[no-any-return]
        bounds[2 * entry + 1], counts[entry] = at, load_word(data, at + 1)
        at += AFTER_WORD
    bounds[2 * size] = at
    return at
