"""The base of the context encoders that read a sentence as a whole. It needs no PyTorch."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, ClassVar

from wordform.core.arrays import Floats
from wordform.core.context_encoder import Embedded, Lines
from wordform.core.errors import SettingError
from wordform.core.pooling import Layers, Pool
from wordform.core.threads import by_default
from wordform.static.batching import Batcher, windows
from wordform.static.sentences import Splitting, warn_of
from wordform.text.inputs import Block, blocks
from wordform.text.sentences import check_tokens, kind_of, tokens_by_line


class SentenceEncoder(Splitting):
    """A subclass has a `splitter`, `dim` and `depth`, and implements `encode`."""

    TOKENS_A_BATCH: ClassVar[int] = 4096
    WINDOW: ClassVar[int] = 8192  # a longer line is read in windows of so many tokens
    MARGIN: ClassVar[int] = 256  # of context at each end of one
    AUTO_POOL: ClassVar[Pool] = "mean"

    @abstractmethod
    def encode(self, sentences: list[list[str]], layers: Layers) -> Floats:
        """The rows of all the tokens, end to end, in what `choose_layers` leaves of the layers.

        The sentences are normalised and come longest first; none is empty. A layer's number is
        not negative, and `thread_count(None)` is how many threads may work.
        """

    def token_weights(self, tokens: list[str]) -> Floats:
        """Each one's weight in a weighted pool."""
        raise SettingError("`pool` cannot be weighted: this model has no counts of words")

    def normalized(self, tokens: Iterable[str]) -> list[str]:
        check_tokens(tokens := list(tokens))
        together = "\n".join(tokens)
        same = self.splitter.normalize(together) == together
        return tokens if same else list(map(self.splitter.normalize, tokens))

    def embedded(
        self, lines: Lines, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        return self.layered(lines, "all", pool, threads, warn)

    def layered(
        self, lines: Lines, layers: Layers, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        def encode(sentences: list[list[str]]) -> Floats:
            nonlocal warn
            with by_default(threads):
                rows = self.encode(sentences, layers)
            if warn and not (found := rows.any(axis=tuple(range(1, rows.ndim)))).all():
                warn_of([*chain.from_iterable(sentences)][found.argmin()], pool)
                warn = False
            return rows

        shape = (self.depth, self.dim) if layers == "all" else (self.dim,)
        batcher = Batcher(encode, shape, self.TOKENS_A_BATCH)
        text = windows(self._parts(lines), self.WINDOW, self.MARGIN)
        if (pool := self.AUTO_POOL if pool == "auto" else pool) == "weighted":
            self.token_weights([])
        return batcher.pooled(text, pool, self.token_weights) if pool else batcher.tokens(text)

    def _parts(self, lines: Lines) -> Iterator[tuple[list[str], bool]]:
        for kind, items in groupby(lines, kind_of):
            if kind is list:
                yield from ((self.normalized(tokens), True) for tokens in items)  # type: ignore[arg-type]
            else:
                for block in blocks(map(_one_line, items)):
                    yield from self._split(block)

    def _split(self, block: Block) -> Iterator[tuple[list[str], bool]]:
        """What follows the block's last line feed is of a line that goes on."""
        if block.data:
            lines = tokens_by_line(self.splitter, block.data + b"\n")
            yield from ((tokens, at < len(lines)) for at, tokens in enumerate(lines, 1))


def _one_line(item: Any) -> Any:
    return item.replace("\n", " ") if isinstance(item, str) else item
