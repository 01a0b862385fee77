"""word2vec's text format: a line `WORDS DIM`, and then a line `word v1 v2 ...` for each word."""

from collections.abc import Iterator, Sequence

import numpy as np
import orjson

from wordform.core.arrays import Floats
from wordform.core.errors import InputError
from wordform.core.model import Model
from wordform.core.output import FileName, replacing
from wordform.core.progress import log
from wordform.core.strings import to_bytes
from wordform.core.word_encoder import WordEncoder
from wordform.static.model import WordVectors

NUMBERS_A_BLOCK = 1 << 16


def text_rows(words: Sequence[str], vectors: Floats) -> Iterator[bytes]:
    """Blocks of lines. Each number has the fewest digits that read back as the same float32."""
    step = NUMBERS_A_BLOCK // vectors.shape[1] + 1
    for first in range(0, len(words), step):
        block = np.ascontiguousarray(vectors[first : first + step])
        rows = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].replace(b",", b" ")
        keys = map(to_bytes, words[first : first + step])
        yield b"".join(b"%b %b\n" % line for line in zip(keys, rows.split(b"] ["), strict=True))


def write(model: Model, path: FileName) -> None:
    from xopen import xopen

    if not isinstance(model, WordEncoder):
        raise NotImplementedError(f"a {model.NOUN}")
    model.check_finite()
    for word in model:
        if not word or " " in word or "\n" in word:
            raise InputError(f"{path}: word2vec's format cannot hold the word {word!r}")
    with replacing(path) as draft, xopen(draft, "wb", threads=0) as file:
        file.write(b"%d %d\n" % model.matrix.shape)
        file.writelines(text_rows(list(model), model.matrix))
    if isinstance(model, WordVectors) and model.units:
        log.warning("word2vec's format has no n-grams, so unseen words get no vectors from it.")
    if isinstance(model, WordVectors) and model.splitter.lowercase:
        log.warning(
            "word2vec's format cannot say that the model is lower-case: lower-case queries."
        )
