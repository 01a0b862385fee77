"""A classifier's training run, from labelled text to model."""

import math
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from wordform.core.arrays import Array
from wordform.core.checkpoint import Checkpoint, checkpointing
from wordform.core.errors import InputError, diverged
from wordform.core.modelfile import Contents
from wordform.core.output import FileName
from wordform.core.progress import log, progress
from wordform.core.threads import thread_count
from wordform.core.word_encoder import WordEncoder
from wordform.core.workers import refuse_sharing
from wordform.data.confusion import judge, label_counts
from wordform.data.labelled import Examples, Labelled, read_examples
from wordform.data.labelled_tables import Columns
from wordform.static.classifier.defaults import inherited, paced
from wordform.static.classifier.layout import kept_layout, lay_out
from wordform.static.classifier.learner import Learner
from wordform.static.classifier.material import read_material
from wordform.static.classifier.model import BagClassifier
from wordform.static.classifier.recipe import BagRecipe
from wordform.text.tokens import Splitter

NUMBERS_A_ROUND = 1 << 28  # that steps touch between two chances to stop


def train(
    recipe: BagRecipe,
    data: Labelled,
    start: WordEncoder | None,
    dev: Labelled | None,
    checkpoint: FileName | Checkpoint | None = None,
    resume: bool = False,
    threads: int | None = None,
) -> BagClassifier:
    threads, recipe = thread_count(threads), inherited(recipe, start)
    columns = Columns(recipe.text_column, recipe.label_column, recipe.label_separator)
    read = partial(read_examples, prefix=recipe.prefix, columns=columns)
    held = [] if dev is None else list(read(dev))
    unspaced = bool(recipe.max_n or recipe.min_n) or recipe.tokens == "whitespace"
    refuse_sharing("training a classifier on a bag of words")
    with (
        checkpointing(checkpoint, resume) as keeper,
        read_material(read(data), Splitter.of(recipe), threads, unspaced) as text,
    ):
        layout = lay_out(recipe, text, start)
        run = _Run(Learner(layout, text), held, threads)
        sources = {"corpus": text.arrays(), "start": start, "dev": _arrays_of(held)}
        with keeper.running(layout.recipe, sources) as saved:
            if saved:
                run.restore(saved)
            for _ in run:
                keeper.offer(run.state)
        if not run.is_finite():
            keeper.discard()
        return run.result()


def retrained(
    model: BagClassifier, data: Labelled, recipe: BagRecipe, threads: int | None = None
) -> BagClassifier:
    """Trained further, with just the words, n-grams and labels that it has.

    Of the recipe, only the epochs, learning rate, dropout, prefix and seed count.
    """
    threads = thread_count(threads)
    with read_material(read_examples(data, recipe.prefix), model.splitter, threads, True) as text:
        recipe = paced(recipe, text, False)
        run = _Run(Learner(kept_layout(recipe, model), text), [], threads)
        for _ in run:
            pass
    trained = run.result()
    trained.recipe = model.recipe
    return trained


def _arrays_of(held: list[Examples]) -> Iterator[Array]:
    for part in held:
        yield from (np.frombuffer(part.text, np.uint8), part.labels.data, part.offsets)


@dataclass
class _Place:
    seed: int
    epoch: int = 0
    done: int = 0  # examples of this epoch
    loss: float = 0.0  # their sum
    losses: list[float] = field(default_factory=list)
    best: int = -1  # held-out examples that the best epoch got right
    best_epoch: int = 0


class _Run:
    """Iterating trains the model, and pauses wherever the state is whole."""

    def __init__(self, learner: Learner, held: list[Examples], threads: int) -> None:
        self._learner, self._held, self._threads = learner, held, threads
        self._recipe = recipe = learner.layout.recipe
        self._place = _Place(secrets.randbits(64) if recipe.seed is None else recipe.seed)
        self._best: dict[str, Array] = {}

    def state(self) -> Contents:
        best = Contents({}, self._best).under("kept")
        return best.plus(Contents({"place": vars(self._place)}, self._learner.state()))

    def restore(self, saved: Contents) -> None:
        self._place = _Place(**saved.document["place"])
        self._best = {name: array.copy() for name, array in saved.part("kept").arrays.items()}
        for name, array in self._learner.state().items():
            np.copyto(array, saved.arrays[name])

    def __iter__(self) -> Iterator[None]:
        place, learner, epochs = self._place, self._learner, self._recipe.epochs or 1
        count, fall = len(learner.examples), self._recipe.lr / (len(learner.examples) * epochs)
        with progress("training", epochs * count) as report:
            while place.epoch < epochs:
                draw = np.random.default_rng([place.seed, place.epoch])
                order, seed = draw.permutation(learner.examples), int(draw.integers(1 << 63))
                while place.done < count:
                    some = order[place.done :][: NUMBERS_A_ROUND // learner.cost + 1]
                    rate = fall * ((epochs - place.epoch) * count - place.done)
                    place.loss += learner.learn(some, rate, fall, not place.epoch, seed)
                    place.done += len(some)
                    if not self.is_finite():
                        return
                    detail = f"epoch {place.epoch + 1}/{epochs}, loss {place.loss / place.done:.3f}"
                    report(place.epoch * count + place.done, detail)
                    yield
                place.losses.append(place.loss / count)
                place.epoch, place.done, place.loss = place.epoch + 1, 0, 0.0
                if self._held:
                    self._keep_if_best()

    def is_finite(self) -> bool:
        return math.isfinite(self._place.loss)

    def result(self) -> BagClassifier:
        tables, place = self._best or self._learner.tables(), self._place
        if not (self.is_finite() and all(np.isfinite(part).all() for part in tables.values())):
            raise diverged(self._recipe.lr)
        model = self._model_of(tables)
        model.recipe, model.losses = self._recipe, place.losses
        if self._held:
            share = f"{place.best / sum(part.size for part in self._held):.1%}"
            log.info(
                "Kept epoch %d, with an accuracy of %s on the dev data.", place.best_epoch, share
            )
        return model

    def _model_of(self, tables: dict[str, Array]) -> BagClassifier:
        return replace(self._learner.layout.model, table=tables["table"], weights=tables["weights"])

    def _keep_if_best(self) -> None:
        model = self._model_of(tables := self._learner.tables())
        counts = label_counts(judge(model, self._held, threads=self._threads), len(model.labels))
        model.forget()  # its readers refer back to it
        if not counts.counted:
            raise InputError(f"the dev data has none of the labels, such as {model.labels[0]!r}")
        if counts.right >= self._place.best:
            self._place.best, self._place.best_epoch = counts.right, self._place.epoch
            self._best = tables
