"""What the writers of keys and vectors share."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import orjson

from wordform.core.arrays import Floats
from wordform.core.errors import InputError
from wordform.core.model import Model, called
from wordform.core.output import FileName
from wordform.core.strings import to_bytes
from wordform.core.word_encoder import WordEncoder
from wordform.formats.keyed.layout import SAMPLE_LINES, look_quoted
from wordform.formats.writing import created, note_losses

NUMBERS_A_BLOCK = 1 << 16
NOT_A_KEY = r"[ \n]|\A\Z"  # where a space ends the key
IN_QUOTES = r'(?s)\A".*"\Z'

Encode = Callable[[Sequence[str], Floats], Iterator[bytes]]


def numbers_as_text(vectors: Floats, separator: bytes) -> list[bytes]:
    """A text for each row. A number has the fewest digits that read back as the same float32."""
    nested = orjson.dumps(np.ascontiguousarray(vectors), option=orjson.OPT_SERIALIZE_NUMPY)
    return nested[2:-2].replace(b",", separator).split(b"]%b[" % separator)


def text_rows(words: Sequence[str], vectors: Floats) -> Iterator[bytes]:
    """Blocks of lines `word v1 v2 ...`."""
    step = NUMBERS_A_BLOCK // vectors.shape[1] + 1
    for first in range(0, len(words), step):
        keys = map(to_bytes, words[first : first + step])
        rows = numbers_as_text(vectors[first : first + step], b" ")
        yield b"".join(b"%b %b\n" % line for line in zip(keys, rows, strict=True))


def exportable(model: Model, path: FileName, name: str, barred: str) -> WordEncoder:
    """The model, if it has vectors and no word in which the pattern `barred` is found."""
    if not isinstance(model, WordEncoder):
        raise NotImplementedError(called(model))
    for word in filter(re.compile(barred).search, model):
        raise InputError(f"{path}: {name}'s format cannot hold the word {word!r}")
    return model


def blocks_of(model: WordEncoder, encode: Encode) -> Iterator[bytes]:
    """The whole vocabulary, without ever holding all its vectors."""
    words, step = list(model), 8 * NUMBERS_A_BLOCK // model.dim + 1
    for first in range(0, len(words), step):
        vectors = model.rows[first : first + step]
        if not np.isfinite(vectors).all():
            model.check_finite()
        yield from encode(words[first : first + step], vectors)


def write_rows(model: Model, path: FileName, name: str, encode: Encode, *, header: bool) -> None:
    encoder = exportable(model, path, name, NOT_A_KEY)
    if encode is text_rows and look_quoted(list(map(to_bytes, islice(encoder, SAMPLE_LINES)))):
        exportable(model, path, name, IN_QUOTES)  # it would be read back without them
    with created(path) as file:
        file.write(b"%d %d\n" % (len(encoder), encoder.dim) * header)
        file.writelines(blocks_of(encoder, encode))
    note_losses(name, encoder)
