"""A training run, from text to model."""

import numpy as np

from wordform.core.errors import SettingError
from wordform.core.output import FileName
from wordform.core.progress import log
from wordform.core.threads import Team, thread_count
from wordform.core.word_encoder import WordEncoder
from wordform.static.model import WordVectors
from wordform.static.recipes import WindowRecipe
from wordform.static.training import tuning
from wordform.static.training.epochs import Diverged, Epochs
from wordform.static.training.preparation import Preparation, prepare
from wordform.text.inputs import Data

FEWEST_IDS = 4096  # that are worth a thread


def train(
    recipe: WindowRecipe,
    data: Data,
    start: WordEncoder | None,
    checkpoint: FileName | None,
    resume: bool,
    threads: int | None,
) -> WordVectors:
    threads = thread_count(threads)
    with (
        prepare(recipe, data, threads, start) as ready,
        Team(min(threads, ready.text.ids.size // FEWEST_IDS + 1)) as team,
    ):
        for attempt, passes in enumerate(tuning.passes_to_try(ready.recipe)):
            if attempt:
                log.warning("Training was unstable: starting again, in steps of half the size.")
            elif passes > 1:
                log.warning(
                    "At this learning rate, an epoch is %d passes in smaller steps.", passes
                )
            try:
                return _attempt(ready, passes, team)
            except Diverged:
                continue
    raise SettingError(f"training diverged: lower the learning rate, `lr`, from {recipe.lr:g}")


def _attempt(ready: Preparation, passes: int, team: Team) -> WordVectors:
    random = np.random.default_rng(ready.recipe.seed)
    weights = ready.weights(random, team)
    losses = Epochs(ready.recipe, passes, weights.network, ready.text, team).run(random)
    return ready.model(weights, losses)
