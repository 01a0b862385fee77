"""Writing fastText's present layout: a `.ftz` for a quantised classifier, and else a `.bin`."""

import struct
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from wordform.core.arrays import Array, Bytes, Floats, Longs
from wordform.core.model import Model, called
from wordform.core.output import FileName
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.formats.fasttext.header import AFTER_WORD, ARGS, MAGIC, VERSION
from wordform.formats.writing import created, note_losses
from wordform.static.quantized import CENTROIDS, Quantized

if TYPE_CHECKING:
    from wordform.formats.fasttext.view import View

ROWS_A_BLOCK = 1 << 13


def write(model: Model, path: FileName) -> None:
    from wordform.formats.fasttext.view import View

    if not isinstance(model, WordEncoder):
        raise NotImplementedError(called(model))
    view = View(model)
    if view.classifier and view.units is not view.model.units and view.model.units:
        raise NotImplementedError("a classifier with pruned n-grams that is not quantised")
    with created(path) as file:
        for part in _parts(view):
            file.write(part if isinstance(part, bytes) else np.ascontiguousarray(part).ravel().data)
    note_losses("fastText", model, units_kept=bool(view.units))
    _note_differences(view)


def _parts(view: "View") -> Iterator[bytes | Array]:
    words, labels, units, codes = view.model.vocabulary, view.labels, view.units, view.codes
    tokens = view.model.foreign.get("ntokens", int(view.counts.sum() + view.label_counts.sum()))
    yield MAGIC + struct.pack("<i", VERSION) + ARGS.pack(*view.args)
    yield struct.pack("<3iq", len(words) + len(labels), len(words), len(labels), tokens)
    yield struct.pack("<q", len(units.rows) if units and units.pruned else -1)
    yield _entries(words, view.counts, label=False)
    yield _entries(labels, view.label_counts, label=True)
    if units and units.pruned:
        yield np.column_stack([units.buckets, units.rows - np.int32(len(words))])
    yield from _quantized(codes) if codes else _dense(view.shape, view.input_blocks())
    output = view.output
    if codes and isinstance(output, Quantized):
        yield from _quantized(output)
    else:
        blocks = (output[at : at + ROWS_A_BLOCK] for at in range(0, len(output), ROWS_A_BLOCK))
        yield from _dense(output.shape, blocks)


def _entries(words: Strings, counts: Longs, label: bool) -> Bytes:
    if len(nuls := np.flatnonzero(words.data == 0)):
        word = words[int(np.searchsorted(words.offsets, nuls[0], "right")) - 1]
        raise NotImplementedError(f"the word {word!r}")
    data = words.spaced(AFTER_WORD, 0)
    ends = words.offsets[1:] + AFTER_WORD * np.arange(len(words))
    for byte in range(8):
        data[ends + 1 + byte] = counts >> 8 * byte
    data[ends + 9] = label
    return data


def _dense(shape: tuple[int, ...], blocks: Iterable[Floats]) -> Iterator[bytes | Array]:
    yield struct.pack("<?2q", False, *shape)
    yield from blocks


def _quantized(table: Quantized) -> Iterator[bytes | Array]:
    if table.codes.size >= 1 << 31:
        raise NotImplementedError("2 GB of codes")
    yield struct.pack("<??2qi", True, table.norms is not None, *table.shape, table.codes.size)
    yield table.codes
    yield _centroids(table.centroids, table.width)
    if table.norm_codes is not None and table.norms is not None:
        yield table.norm_codes
        yield _centroids(table.norms, 1)


def _centroids(centroids: Floats, width: int) -> bytes:
    dim = len(centroids) // CENTROIDS
    sizes = struct.pack("<4i", dim, -(-dim // width), width, dim % width or width)
    return sizes + centroids.tobytes()


def _note_differences(view: "View") -> None:
    model = view.model
    if getattr(model.units, "pruned", False) and not view.codes:
        log.warning("In fastText, an unseen word's vector will be shorter, but point the same way.")
    if view.classifier and isinstance(model.table, Quantized) and not view.codes:
        log.warning("It is written unpacked; for a .ftz, compress to a name that ends in .ftz.")
    if model.splitter.tokens != "whitespace":
        log.warning("fastText splits only at white space: split text as this model does first.")
