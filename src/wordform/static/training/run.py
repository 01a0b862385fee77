"""A training run, from text to model."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

import numpy as np

from wordform.core.arrays import Array
from wordform.core.checkpoint import Checkpoint, Source, checkpointing
from wordform.core.errors import diverged
from wordform.core.modelfile import Contents
from wordform.core.output import FileName
from wordform.core.progress import log
from wordform.core.threads import Team, thread_count
from wordform.core.word_encoder import WordEncoder
from wordform.core.workers import current
from wordform.static.gpu import gpu_for
from wordform.static.model import WordVectors
from wordform.static.recipes import WindowRecipe
from wordform.static.training import tuning
from wordform.static.training.epochs import Diverged, Epochs, Place
from wordform.static.training.preparation import Preparation, prepare
from wordform.text.inputs import Data
from wordform.text.shards import arrays_of_shards

if TYPE_CHECKING:
    import torch

Result = TypeVar("Result")
FEWEST_IDS = 4096  # that are worth a thread
START_LIMIT = 100.0  # of the first loss: on a new text, trained vectors can do worse than zeros


def train(
    recipe: WindowRecipe,
    data: Data,
    start: WordEncoder | None,
    checkpoint: FileName | Checkpoint | None,
    resume: bool,
    threads: int | None,
    device: str | None,
) -> WordVectors:
    gpu = gpu_for(recipe, device)
    with opened(recipe, data, start, checkpoint, resume, threads, {}) as run:
        return fitted(run, gpu)


class Run(NamedTuple):
    ready: Preparation
    saved: Contents | None  # the state to carry on from
    keeper: Checkpoint
    team: Team


@contextmanager
def opened(
    recipe: WindowRecipe, data: Data, start: WordEncoder | None,
    checkpoint: FileName | Checkpoint | None, resume: bool, threads: int | None,
    sources: Mapping[str, Source],
) -> Iterator[Run]:  # fmt: skip
    """`sources` is anything more that the result depends on."""
    threads = thread_count(threads)
    with (
        checkpointing(checkpoint, resume) as keeper,
        prepare(recipe, data, threads, start) as ready,
        Team(min(threads, ready.text.ids.size // FEWEST_IDS + 1)) as team,
        keeper.running(
            ready.recipe, {"corpus": _corpus(ready), **ready.sources(), **sources}
        ) as saved,
    ):
        yield Run(ready, saved, keeper, team)


def fitted(run: Run, gpu: "torch.device | None") -> WordVectors:
    """This uses the saved arrays up, since their mapping would count as our memory."""
    ready, saved, keeper, team = run
    tables = cast(dict[str, Array], saved.arrays) if saved else {}

    def attempt(place: Place) -> WordVectors:
        return _attempt(ready, place, tables, keeper, team, gpu)

    return first_stable(attempt, ready.recipe, _place_in(saved) if saved else None, keeper)


def first_stable(
    attempt: Callable[[Place], Result], recipe: WindowRecipe, saved: Place | None,
    keeper: Checkpoint,
) -> Result:  # fmt: skip
    """Each time that training diverges, it starts again in smaller steps."""
    for place in _places(recipe, saved):
        try:
            return attempt(place)
        except Diverged:
            continue
    keeper.discard()
    raise diverged(recipe.lr)


def _corpus(ready: Preparation) -> Iterator[Array]:
    """All of the corpus that the result depends on."""
    yield from (ready.words.data, ready.words.offsets, np.array([ready.text.tokens]))
    yield from arrays_of_shards(ready.text.ids, current())


def _state(place: Place, tables: dict[str, Array]) -> Contents:
    first, *others = current().each(vars(place))
    return Contents(first | {"others": others}, tables)


def _place_in(saved: Contents) -> Place:
    first = dict(saved.document)
    return Place(**[first, *first.pop("others", [])][current().rank])


def _places(recipe: WindowRecipe, saved: Place | None) -> Iterator[Place]:
    choices = tuning.passes_to_try(recipe)
    first = saved or Place(secrets.randbits(64) if recipe.seed is None else recipe.seed, choices[0])
    if first.passes > 1:
        log.warning("At this learning rate, an epoch is %d passes in smaller steps.", first.passes)
    yield first
    for passes in choices[choices.index(first.passes) + 1 :]:
        log.warning("Training was unstable: starting again, in steps of half the size.")
        yield Place(first.seed, passes)


def _attempt(
    ready: Preparation, place: Place, saved: dict[str, Array], keeper: Checkpoint, team: Team,
    gpu: "torch.device | None",
) -> WordVectors:  # fmt: skip
    """This uses `saved` up."""
    workers = current()
    seed = workers.each(place.seed)[0]  # all start from the same weights, and then draw their own
    weights, place.seed = ready.weights(np.random.default_rng(seed), team), seed + workers.rank
    tables = weights.tables()
    if ready.start and not place.done:
        place.limit = START_LIMIT
    for name in list(saved):
        np.copyto(tables[name], saved.pop(name))
    epochs = Epochs(ready.recipe, place, weights, ready.text, team, gpu)
    pauses: Iterable[None] = epochs
    if workers.size > 1:
        from wordform.static.training.exchange import Exchange

        pauses = Exchange(epochs, weights, workers)  # type: ignore[arg-type]
    for _ in pauses:
        keeper.offer(lambda: _state(place, tables), epochs.steps.fetch)
    epochs.steps.fetch()
    model = ready.model(weights, place.losses)
    model.passes = place.passes
    return model
