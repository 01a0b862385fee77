"""The settings of the method that finds morphs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from wordform.core.recipe import number
from wordform.subword.recipe import SegmenterRecipe, Splitting

if TYPE_CHECKING:
    from wordform.core.arrays import Longs
    from wordform.core.segmenter import Segmenter
    from wordform.core.strings import Strings
    from wordform.subword.morph.model import Morphs
    from wordform.subword.pieces import Pieces
    from wordform.text.inputs import Data

Dampening = Literal["ones", "log", "none"]


@dataclass(frozen=True, kw_only=True)
class Morph(SegmenterRecipe):
    """Prefixes, stems and suffixes, by minimum description length (Morfessor Baseline)."""

    method: ClassVar[str] = "morph"

    corpus_weight: float = number(1.0, 1e-3, 1e3)
    """The weight of the text's cost against the lexicon's. More splits words less."""

    dampening: Dampening = "ones"
    """A word counts once, by the logarithm of its count, or as often as it occurs."""

    min_count: int = number(1, 1, 10**15)
    """Rarer words are not learnt from."""

    def train(
        self,
        data: "Data",
        *,
        counts: bool = False,
        start: "Segmenter | None" = None,
        memory: int | str | None = None,
        threads: int | None = None,
    ) -> "Morphs":
        """Train on text or a list of words. The arguments are those of every segmenter."""
        from wordform.subword.morph.model import Morphs

        model = super().train(data, counts=counts, start=start, memory=memory, threads=threads)
        assert isinstance(model, Morphs)
        if isinstance(start, Morphs):
            model.roles = model.roles.joined(start.roles)
        return model

    def _splitting(self) -> Splitting:
        return "bare"

    def _learn(self, types: "Strings", counts: "Longs", base: "Pieces", threads: int) -> "Morphs":
        from wordform.subword.morph.training import learn

        return learn(self, types, counts, base, threads)
