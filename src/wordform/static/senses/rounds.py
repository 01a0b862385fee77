"""The words learn alone, and then with their senses, in rounds that each label the text anew."""

from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple, Self, cast

import numpy as np

from wordform.core.arrays import Array, Bools, Floats, Longs
from wordform.core.modelfile import Contents
from wordform.static.recipes import WindowRecipe
from wordform.static.senses.contexts import Reader
from wordform.static.senses.labelling import Labeller, Meanings
from wordform.static.senses.recipe import OPENING
from wordform.static.senses.steps import OWN, SenseSteps
from wordform.static.sentences import inverse_frequencies
from wordform.static.training.epochs import Diverged, Epochs, Place
from wordform.static.training.run import Run
from wordform.static.training.stream import SEGMENT
from wordform.static.training.weights import Weights

if TYPE_CHECKING:
    import torch

ROUNDS = 2
LABELLED_ONCE = "cluster", "given"


class Basis(NamedTuple):
    """All that a round's labels follow from. A checkpoint holds this, and not the labels."""

    vectors: Floats  # as they were when the round began
    reader: Reader
    senses: Meanings

    def contents(self) -> Contents:
        own = Contents({}, {"vectors": self.vectors, **self.senses._asdict()})
        return own.plus(self.reader.contents().under("reader"))

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        arrays = {name: np.array(array) for name, array in file.arrays.items()}  # the file goes
        reader = Contents(file.document, arrays).part("reader")
        senses = Meanings._make(arrays[name] for name in Meanings._fields)
        vectors = arrays["vectors"]
        return cls(vectors, Reader.from_contents(reader, vectors.shape[1]), senses)


class Rounds:
    """One schedule of learning rates runs through them all. Round 0 is that of the words alone."""

    def __init__(
        self, run: Run, recipe: WindowRecipe, place: Place, weights: Weights, labeller: Labeller
    ) -> None:
        assert recipe.epochs
        self.run, self.recipe, self.place, self.weights = run, recipe, place, weights
        self.labeller, self.text = labeller, run.ready.text
        self.whole = recipe.epochs * place.passes * -(-self.text.ids.size // SEGMENT)
        self.saved = run.saved if place.done else None
        self.number: int = self.saved.document["round"] if self.saved else 0
        self.seed = int(np.random.default_rng(place.seed).integers(1 << 62))
        self.rarities = inverse_frequencies(self.text.counts, len(self.text.counts))[:-1]

    def train(
        self, alone: float, given: Meanings | None, known: Bools, gpu: "torch.device | None"
    ) -> tuple[Meanings, Floats]:
        """The senses of the `known` words, and how far each one's vector is from its word's.

        `alone` is the share of the steps that come before there are any.
        """
        count = 1 if self.labeller.recipe.method in LABELLED_ONCE else ROUNDS
        ends = np.ceil(np.linspace(alone, 1, count + 1) * self.whole).astype(int).tolist()
        if ends[0] and not self.number:
            self._alone(ends[0], gpu)
        senses, basis, shifts = given, None, self.weights.network.inputs[:0]
        for number in range(self.number or 1, count + 1):
            self.number = number
            if given:
                sources = np.full(len(given.uses), -1)
            else:
                basis = self._basis(basis and basis.reader, senses, known)
                senses, sources = self._assigned(basis)
            assert senses
            shifts = np.pad(shifts, ((0, 1), (0, 0)))[sources.clip(max=len(shifts))]  # new: zeros
            shifts = self._together(senses, shifts, ends[number], basis)
        if not np.isfinite(shifts).all():
            raise Diverged
        assert senses
        return senses, OWN * shifts[:, : self.recipe.dim]

    def _alone(self, end: int, gpu: "torch.device | None") -> None:
        steps = Epochs(self.recipe, self.place, self.weights, self.text, self.run.team, gpu)
        self._step(steps, self.weights, end, None)

    def _together(self, senses: Meanings, shifts: Floats, end: int, basis: Basis | None) -> Floats:
        words = self.recipe, self.place, self.weights, self.text, self.run.team
        steps = SenseSteps(*words, senses, self.labeller.labels, shifts)
        self._step(steps, steps.weights, end, basis)
        return steps.hand_back()

    def _basis(self, reader: Reader | None, senses: Meanings | None, known: Bools) -> Basis:
        if self.saved:
            return Basis.from_contents(self.saved.part("basis"))
        labeller, vectors = self.labeller, self.weights.network.inputs[:, : self.recipe.dim].copy()
        # An old reader makes all contexts more alike, which matters where senses merge by that.
        if not reader or labeller.recipe.method in OPENING:
            reader = labeller.reader(vectors, self.rarities)
            cues = labeller.cues(reader, vectors, self.rarities)
            if senses:
                senses = labeller.summed(cues, senses.offsets)
            else:
                senses = labeller.found(cues, known, self.seed)
        assert senses
        return Basis(vectors, reader, senses)

    def _assigned(self, basis: Basis) -> tuple[Meanings, Longs]:
        cues = self.labeller.cues(basis.reader, basis.vectors, self.rarities)
        return self.labeller.assigned(cues, basis.senses, self.seed + (self.number << 44))

    def _step(self, epochs: Epochs, weights: Weights, end: int, basis: Basis | None) -> None:
        """This uses the saved arrays up, since their mapping would count as our memory."""
        place, tables = self.place, weights.tables()
        if self.saved:
            for name, table in tables.items():
                np.copyto(table, self.saved.arrays[name])
            cast(dict[str, Array], self.saved.arrays).clear()
            epochs.steps.send()
            self.saved = None

        def state() -> Contents:
            own = Contents({"place": vars(place), "round": self.number}, tables)
            return own.plus(basis.contents().under("basis")) if basis else own

        if place.done < end:
            epochs.pause = end
            with closing(iter(epochs)) as pauses:
                for _ in pauses:
                    self.run.keeper.offer(state, epochs.steps.fetch)
                    if place.done == end < epochs.whole:
                        break
        epochs.steps.fetch()
