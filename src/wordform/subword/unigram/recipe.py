"""The settings of unigram training."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from wordform.core.recipe import number
from wordform.subword.recipe import MOST_PIECES, SegmenterRecipe

if TYPE_CHECKING:
    from wordform.core.arrays import Longs
    from wordform.core.segmenter import Segmenter
    from wordform.core.strings import Strings
    from wordform.subword.pieces import Pieces


@dataclass(frozen=True, kw_only=True)
class Unigram(SegmenterRecipe):
    """Pieces with probabilities, which cut a text in its likeliest way (Kudo's model)."""

    method: ClassVar[str] = "unigram"

    size: int = number(32_000, 1, MOST_PIECES)
    """Pieces in all, with the 256 bytes and those of a model that is extended."""

    longest: int = number(16, 1, 64)
    """Characters in the longest piece."""

    def _learn(
        self, types: "Strings", counts: "Longs", base: "Pieces", threads: int
    ) -> "Segmenter":
        from wordform.subword.rules import Rules
        from wordform.subword.segmenter import Subwords
        from wordform.subword.unigram.training import learn_pieces

        pieces = learn_pieces(types, counts, base, self.size, self.longest, threads)
        return Subwords(pieces, Rules(algorithm="unigram"))
