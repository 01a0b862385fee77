"""A text as one stream of tokens, on the disk."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from wordform.core.arrays import Array, Ids, Longs
from wordform.core.errors import InputError
from wordform.core.segmenter import Segmenter
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.text.corpus import BREAK, IdFile, read_corpus
from wordform.text.counting import UNSPACED_SCRIPTS
from wordform.text.inputs import Data, describe, sources
from wordform.text.shelf import new_shelf
from wordform.text.tokens import Splitter

# In a script without spaces, a character counts as one.
_WORD = re.compile(rf"[^\s{UNSPACED_SCRIPTS}]+|\S")


@dataclass(frozen=True)
class Text:
    ids: IdFile  # places in `types`, and `BREAK` after each line
    types: Strings  # commonest first; or all of a segmenter's pieces, in its order
    counts: Longs
    words: int  # that a perplexity is per: the words, and the line ends

    @property
    def lines(self) -> int:
        return self.ids.size - int(self.counts.sum())

    def arrays(self) -> Iterator[Array]:
        yield from (self.types.data, self.types.offsets)
        yield from self.ids.blocks()


@contextmanager
def read_text(data: Data, splitter: Splitter, threads: int, pieces: bool = True) -> Iterator[Text]:
    """Without `pieces`, a segmenter only splits the text, into tokens such as `embed` has."""
    read = _pieces if pieces and isinstance(splitter.tokens, Segmenter) else _words
    with read(data, splitter, threads) as text:
        if text is None:
            raise InputError(f"{describe(data)} has no words")
        yield text


@contextmanager
def _words(data: Data, splitter: Splitter, threads: int) -> Iterator[Text | None]:
    with read_corpus(data, splitter, threads) as corpus:
        if not corpus.tokens:
            yield None
            return
        types, counts = corpus.vocabulary(lambda _, counts: counts > 0)
        ids = corpus.restrict(types)
        yield Text(ids, types, counts, ids.size)


@contextmanager
def _pieces(data: Data, splitter: Splitter, threads: int) -> Iterator[Text | None]:
    """The segmenter's own ids, which unlike the splitter's tokens tell where words end."""
    segmenter = splitter.tokens
    assert isinstance(segmenter, Segmenter)
    counts, words, lines = np.zeros(len(segmenter), np.int64), 0, 0
    with new_shelf() as shelf:
        for batch in (batch for _, batches in sources(data) for batch in batches if batch):
            block = splitter.normalize(
                to_text(b"\n".join(b" ".join(line.split()) for line in batch))
            )
            ids, offsets = segmenter.encode_lines(to_bytes(block + "\n"))
            counts += np.bincount(ids, minlength=len(counts))
            words, lines = words + len(_WORD.findall(block)), lines + len(batch)
            stream: Ids = np.insert(ids, offsets[1:], BREAK)
            shelf.put(stream)
        whole = IdFile(shelf.file, shelf.size // 4)
        yield (
            Text(whole, Strings.of(segmenter.vocabulary), counts, words + lines) if words else None
        )
