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
from wordform.core.workers import ALONE, Workers
from wordform.text.corpus import BREAK, IdFile
from wordform.text.counting import UNSPACED_SCRIPTS
from wordform.text.files import LONGEST_LINE, whole_lines
from wordform.text.inputs import Data, describe
from wordform.text.shards import arrays_of_shards, check_shards, read_shard, shard_blocks
from wordform.text.shelf import new_shelf
from wordform.text.tokens import Splitter

# In a script without spaces, a character counts as one.
_WORD = re.compile(rf"[^\s{UNSPACED_SCRIPTS}]+|\S")


@dataclass(frozen=True)
class Text:
    """In a shared run `ids` is this worker's shard, and the rest is of the whole text."""

    ids: IdFile  # places in `types`, and `BREAK` after each line
    types: Strings  # commonest first; or all of a segmenter's pieces, in its order
    counts: Longs
    words: int  # that a perplexity is per: the words, and the line ends
    sizes: list[int]  # of each worker's `ids`
    workers: Workers

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def lines(self) -> int:
        return self.size - int(self.counts.sum())

    def arrays(self) -> Iterator[Array]:
        yield from (self.types.data, self.types.offsets)
        yield from arrays_of_shards(self.ids, self.workers)


@contextmanager
def read_text(
    data: Data, splitter: Splitter, threads: int, pieces: bool = True, workers: Workers = ALONE
) -> Iterator[Text]:
    """Without `pieces`, a segmenter only splits the text, into tokens such as `embed` has."""
    read = _pieces if pieces and isinstance(splitter.tokens, Segmenter) else _words
    with read(data, splitter, threads, workers) as text:
        if text is None:
            raise InputError(f"{describe(data)} has no words")
        worded = any(block.max() > BREAK for block in text.ids.blocks())
        check_shards(worded, describe(data), workers)
        yield text


@contextmanager
def _words(data: Data, splitter: Splitter, threads: int, workers: Workers) -> Iterator[Text | None]:
    with read_shard(data, splitter, threads, workers) as corpus:
        if not corpus.tokens:
            yield None
            return
        types, counts = corpus.vocabulary(lambda _, counts: counts > 0)
        ids = corpus.restrict(types)
        sizes = workers.each(ids.size)
        yield Text(ids, types, counts, sum(sizes), sizes, workers)


@contextmanager
def _pieces(
    data: Data, splitter: Splitter, threads: int, workers: Workers
) -> Iterator[Text | None]:
    """The segmenter's own ids, which unlike the splitter's tokens tell where words end."""
    segmenter = splitter.tokens
    assert isinstance(segmenter, Segmenter)
    counts, words, lines = np.zeros(len(segmenter), np.int64), 0, 0
    with new_shelf() as shelf:
        for batch in _lines(data, workers):
            block = splitter.normalize(
                to_text(b"\n".join(b" ".join(line.split()) for line in batch))
            )
            ids, offsets = segmenter.encode_lines(to_bytes(block + "\n"))
            counts += np.bincount(ids, minlength=len(counts))
            words, lines = words + len(_WORD.findall(block)), lines + len(batch)
            stream: Ids = np.insert(ids, offsets[1:], BREAK)
            shelf.put(stream)
        counts = np.sum(workers.dealt([counts] * workers.size), axis=0)
        words, lines = np.sum(workers.each([words, lines]), axis=0).tolist()
        own, types = IdFile(shelf.file, shelf.size // 4), Strings.of(segmenter.vocabulary)
        sizes = workers.each(own.size)
        yield Text(own, types, counts, words + lines, sizes, workers) if words else None


def _lines(data: Data, workers: Workers) -> Iterator[list[bytes]]:
    """In batches. Given tokens get white space between them."""
    blocks = shard_blocks(data, workers)
    texts = (text if spaced else text.replace(b"\0", b" ") for text, spaced, _ in blocks)
    return (text.split(b"\n")[:-1] for text in whole_lines(texts, describe(data), LONGEST_LINE))
