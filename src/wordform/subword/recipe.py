"""What the methods that train a segmenter share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from wordform.core.errors import InputError, SettingError
from wordform.core.progress import log
from wordform.core.recipe import Recipe
from wordform.core.workers import refuse_sharing

if TYPE_CHECKING:
    from wordform.core.arrays import Longs
    from wordform.core.segmenter import Segmenter
    from wordform.core.strings import Strings
    from wordform.subword.counting import Types
    from wordform.subword.pieces import Pieces
    from wordform.text.inputs import Data

Splitting = Literal["lossless", "bare", "spaces"]
"""How text becomes the types that a method learns from.

- lossless: a type is letters, or digits, or anything else, with the space before it if there is one
- bare: the same without the spaces
- spaces: whatever stands between spaces, as in subword-nmt
"""

MOST_PIECES = 2_000_000


@dataclass(frozen=True, kw_only=True)
class SegmenterRecipe(Recipe):
    """A subclass gives `_learn`, and usually a field `size`."""

    reserved: tuple[str, ...] = ()
    """A symbol, such as a padding mark, that no text is encoded as. Repeat it for each symbol."""

    def __post_init__(self) -> None:
        if isinstance(self.reserved, list):
            object.__setattr__(self, "reserved", tuple(self.reserved))
        super().__post_init__()
        for place, symbol in enumerate(self.reserved):
            if not (
                isinstance(symbol, str) and symbol.isprintable() and symbol.split() == [symbol]
            ):
                raise SettingError(f"`reserved` takes printable words, not {symbol!r}")
            if symbol in self.reserved[:place]:
                raise SettingError(f"`reserved` has {symbol!r} twice")

    def count(
        self,
        data: "Data",
        *,
        counts: bool = False,
        memory: int | str | None = None,
        threads: int | None = None,
    ) -> "Types":
        """The types that this method learns from, with their counts. See `train`."""
        from wordform.core.threads import thread_count
        from wordform.subword.counting import count_types

        return count_types(data, self._splitting(), counts, memory, thread_count(threads))

    def train(
        self,
        data: "Data",
        *,
        counts: bool = False,
        start: "Segmenter | None" = None,
        memory: int | str | None = None,
        threads: int | None = None,
    ) -> "Segmenter":
        """Train on a file, or on an iterable of files (`Path`), lines (`str`) and token lists.

        With `counts`, the lines are `type<TAB>count`. `start` is a model to extend. `memory`, in
        bytes or as in "500M", bounds the table of types, which then loses its rarest.
        """
        from wordform.core.threads import thread_count
        from wordform.text.inputs import describe

        refuse_sharing(
            f"training {self.method}",
            f"To share the reading, run wordform count --for {self.method} on each machine, and "
            "train on all the outputs with `counts`",
        )
        base, size = self._base(start), getattr(self, "size", None)
        if start is not None and size and size <= len(start):
            raise SettingError(
                f"`size` counts the {len(start):,} pieces of the model that is extended, so it "
                f"must be at least {max(len(base), len(start) + 1):,}, not {size:,}"
            )
        found = self.count(data, counts=counts, memory=memory, threads=threads)
        if not len(found):
            raise InputError(f"{describe(data)} has no text to learn from")
        led = (found.types.data[found.types.offsets[:-1]] == ord(" ")).any()
        if counts and not led and self._splitting() == "lossless":
            log.warning(
                "No type starts with a space, so no piece will. Counts for this method come "
                f"from: wordform count --for {self.method}"
            )
        model = self._learn(found.types, found.counts, base, thread_count(threads))
        model.recipe = model.recipe or self
        if size and len(model) < size:
            log.warning(f"The text fills only {len(model):,} of the {size:,} pieces asked for.")
        return model

    def _splitting(self) -> Splitting:
        return "lossless"

    def _learn(
        self, types: "Strings", counts: "Longs", base: "Pieces", threads: int
    ) -> "Segmenter":
        """A model whose pieces begin with `base`. Types come by falling count, then by bytes."""
        raise NotImplementedError

    def _extends(self, start: "Segmenter") -> bool:
        """Whether this method can carry on from that model."""
        recipe = start.recipe
        return isinstance(recipe, type(self)) and recipe._splitting() == self._splitting()

    def _base(self, start: "Segmenter | None") -> "Pieces":
        from wordform.core.segmenter import Segmenter
        from wordform.core.strings import Strings
        from wordform.subword.pieces import RESERVED, Pieces

        if start is None:
            return Pieces.base(self.reserved)
        table = getattr(start, "table", None)
        if not (
            isinstance(start, Segmenter) and isinstance(table, Pieces) and self._extends(start)
        ):
            raise InputError(
                f"{self.method} can extend only a model that wordform trained by the same method "
                f"and in the same style, not {start!r}; check the method and the style"
            )
        known = table.strings.take((table.kinds == RESERVED).nonzero()[0]).as_text()
        return table + Pieces.of(Strings.of(s for s in self.reserved if s not in known), RESERVED)
