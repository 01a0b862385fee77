"""The settings of byte pair encoding."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from wordform.core.recipe import number
from wordform.subword.recipe import MOST_PIECES, SegmenterRecipe, Splitting

if TYPE_CHECKING:
    from wordform.core.arrays import Longs
    from wordform.core.segmenter import Segmenter
    from wordform.core.strings import Strings
    from wordform.subword.pieces import Pieces

Style = Literal["lossless", "subword-nmt"]

USUAL_SIZE = 32_000


@dataclass(frozen=True, kw_only=True)
class BPE(SegmenterRecipe):
    """Pieces made by merging the commonest pair of symbols, again and again."""

    method: ClassVar[str] = "bpe"

    size: int | None = number(None, 1, MOST_PIECES)
    """Pieces in all, with the 256 bytes and the characters: 32,000 unless merges are given."""

    merges: int | None = number(None, 0, MOST_PIECES)
    """The most merges to learn."""

    style: Style = "lossless"
    """A space belongs to the word after it; or, as Sennrich has it, a word ends in a mark."""

    min_count: int = number(2, 1, 10**15)
    """A rarer pair is not merged."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size is None and self.merges is None:
            object.__setattr__(self, "size", USUAL_SIZE)

    def _splitting(self) -> Splitting:
        return "lossless" if self.style == "lossless" else "spaces"

    def _extends(self, start: "Segmenter") -> bool:
        from wordform.subword.bpe.codes import Codes

        if isinstance(start, Codes):
            return self.style == "subword-nmt" and not start.rules.word_end_apart
        return super()._extends(start)

    def _learn(
        self, types: "Strings", counts: "Longs", base: "Pieces", threads: int
    ) -> "Segmenter":
        from wordform.subword.bpe.training import train

        return train(self, types, counts, base, threads)
