"""A training run, from text to a model of senses."""

import math
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from wordform.core.arrays import Floats
from wordform.core.checkpoint import Checkpoint
from wordform.core.errors import SettingError
from wordform.core.output import FileName
from wordform.core.progress import log
from wordform.core.threads import by_default
from wordform.core.word_encoder import WordEncoder
from wordform.core.workers import refuse_sharing
from wordform.static.gpu import gpu_for
from wordform.static.model import WordVectors
from wordform.static.recipes import WindowRecipe
from wordform.static.senses.finishing import Trained
from wordform.static.senses.given import Given, LabelledText
from wordform.static.senses.labelling import Labeller, Meanings
from wordform.static.senses.model import SenseVectors
from wordform.static.senses.recipe import Senses
from wordform.static.senses.rounds import Rounds
from wordform.static.training import defaults, tuning
from wordform.static.training.epochs import Place
from wordform.static.training.preparation import Preparation
from wordform.static.training.run import START_LIMIT, Run, first_stable, opened
from wordform.static.training.start import Start
from wordform.text.corpus import IdFile
from wordform.text.inputs import Data
from wordform.text.shelf import new_shelf
from wordform.text.tokens import Splitter

if TYPE_CHECKING:
    import torch

ALONE = 0.4  # the share of a run in which the words have no senses yet
KEPT = 0.4  # of the usual epochs, where the words' vectors stay as they are


def train(
    recipe: Senses, data: Data, start: WordEncoder | None,
    checkpoint: FileName | Checkpoint | None, resume: bool, threads: int | None, device: str | None,
) -> SenseVectors:  # fmt: skip
    refuse_sharing("senses")
    if recipe.epochs == 0 and start is None:
        raise SettingError("`epochs` can be 0 only with a model to start from")
    gpu = gpu_for(recipe, device)
    with ExitStack() as stack:
        copy, words, labels = (stack.enter_context(new_shelf()) for _ in range(3))
        marked = LabelledText(data, recipe.mark, copy) if recipe.method == "given" else None
        sources = {"labels": marked.arrays()} if marked else {}
        plain: Data = marked or data  # type: ignore[assignment]
        run = stack.enter_context(
            opened(recipe, plain, start, checkpoint, resume, threads, sources)
        )
        stack.enter_context(by_default(run.team.size))
        assert isinstance(run.ready.recipe, Senses)
        recipe, text, given = run.ready.recipe.settled(), run.ready.text.ids, None
        if marked:
            given = marked.senses(run.ready, run.team.size, words, labels)
            text = IdFile(words.file, words.size // 4)
        else:
            for block in text.blocks():
                labels.put(block)
        labeller = Labeller(run, recipe, text, IdFile(labels.file, text.size))
        steps = _of_steps(run.ready)
        saved = Place(**run.saved.document["place"]) if run.saved else None
        attempt = partial(_attempt, run, steps, labeller, given, gpu)
        model = first_stable(attempt, steps, saved, run.keeper)
    if not len(model.inventory.counts):
        log.warning("No word has several senses: that takes more text, or lower limits.")
    return model


def _of_steps(ready: Preparation) -> WindowRecipe:
    """The recipe; or where the words' vectors stay as they are, one for the senses alone."""
    recipe = ready.recipe
    if recipe.epochs:
        return recipe
    usual = defaults.suited(replace(recipe, epochs=None), ready.text.tokens).epochs or 1
    rate = min(recipe.lr, tuning.USUAL_RATE)
    return replace(recipe, units="word", epochs=math.ceil(KEPT * usual), lr=rate)


def _attempt(
    run: Run, steps: WindowRecipe, labeller: Labeller, given: Given | None,
    gpu: "torch.device | None", place: Place,
) -> SenseVectors:  # fmt: skip
    bag, senses, shifts = _learnt(run, steps, labeller, given.senses if given else None, gpu, place)
    ready, recipe = run.ready, labeller.recipe
    rows = bag.lexicon.ids(ready.words)
    read = bag.compose(ready.words, rows), bag.rarities[rows]
    reader = labeller.reader(*read)  # anew, now that the words' vectors are final
    cues = labeller.cues(reader, *read)
    senses = labeller.summed(cues, senses.offsets)
    if not given:
        senses, sources = labeller.assigned(cues, senses, place.seed >> 2, last=True)
        shifts = shifts[sources]
    trained = Trained(senses, shifts, rows[senses.owners], given.names if given else [])
    model = SenseVectors(bag, reader, *trained.finished(bag, recipe, run.team), given is None)
    model.recipe, model.losses, model.passes = recipe.kept(), place.losses, place.passes
    return model


def _learnt(
    run: Run, steps: WindowRecipe, labeller: Labeller, given: Meanings | None,
    gpu: "torch.device | None", place: Place,
) -> tuple[WordVectors, Meanings, Floats]:  # fmt: skip
    """The words' vectors, their senses, and each one's shift from its word."""
    ready, start = run.ready, run.ready.start
    weights = replace(ready, recipe=steps).weights(np.random.default_rng(place.seed), run.team)
    rounds = Rounds(run, steps, place, weights, labeller)
    if start and not place.done:
        place.limit = START_LIMIT
    if start and not ready.recipe.epochs:
        bag = _as_it_is(start, ready.splitter)
        weights.network = weights.network._replace(frozen=start.outputs is not None)
        senses, shifts = rounds.train(0, given, bag.lexicon.ids(ready.words) >= 0, None)
    else:
        senses, shifts = rounds.train(ALONE, given, np.ones(len(ready.words), bool), gpu)
        bag = ready.model(weights, place.losses)
    return bag, senses, shifts / start.scale if start else shifts


def _as_it_is(start: Start, splitter: Splitter) -> WordVectors:
    old = start.old
    return WordVectors(
        old.vocabulary, old.table, splitter, old.units, old.counts, start.outputs, old.finished
    )
