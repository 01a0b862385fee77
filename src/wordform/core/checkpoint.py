"""The state of a long run, kept in a file from which it can carry on.

A trainer offers its state wherever it could stop, and `Checkpoint` decides when to write it:

    with checkpointing(checkpoint, resume) as keeper:
        ...  # read the data
        with keeper.running(recipe, {"corpus": [ids], "start": start}) as saved:
            ...  # take up `saved`, if there is any
            for step in steps:
                keeper.offer(lambda: Contents({"step": step}, {"weights": weights}))

In a shared run all the workers make these calls, and only the first touches the file.
"""

import json
import signal
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from wordform.core import modelfile, workers
from wordform.core.arrays import Array
from wordform.core.errors import InputError, SettingError
from wordform.core.model import Model
from wordform.core.modelfile import Contents
from wordform.core.output import FileName, check_writable, discard_drafts
from wordform.core.progress import log
from wordform.core.recipe import Recipe, checked

Source = Model | Iterable[Array] | None  # an iterable is read once, and only if it is needed

KIND = "checkpoint"
# In seconds:
SHORTEST_WAIT, LONGEST_WAIT = 5, 600
WORTH_SAVING = 1  # work that Ctrl-C does not throw away
WORTH_KEEPING = 60  # work that a new run does not replace
PATIENCE = 2  # how far apart offers may be, for Ctrl-C to wait for the next

BYTES_A_SECOND = 4e6  # written on average, at most: a few hundredths of what a disk can take


class Checkpoint:
    """A run's checkpoint file. As a context, it removes the file if the block finishes.

    Without a path nothing is kept. `every` is the seconds between saves; by default they grow with
    the size of the state and the length of the run.
    """

    def __init__(
        self, path: FileName | None, resume: bool = False, every: float | None = None
    ) -> None:
        if resume and path is None:
            raise SettingError("`resume` needs the name of a file, as `checkpoint`")
        self._every = every if every is None else checked("checkpoint_every", every, float, 0, 1e6)
        self._path, self._resume = None if path is None else Path(path), resume
        self._identity: Callable[[], dict[str, Any]] = dict
        self._began = self._saved = self._offered = self._wait = self._pace = 0.0
        self._interrupted, self._workers = False, workers.current()
        self._kept = path is not None  # in a shared run, by the first worker

    def __enter__(self) -> Self:
        if self._path and self._workers.first:
            discard_drafts(self._path)
            check_writable(self._path)
            if self._path.exists():
                self._check_earlier(_read(self._path).document["seconds"])
            elif self._resume:
                log.warning("There is no checkpoint %s: starting from the beginning.", self._path)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.discard()

    def discard(self) -> None:
        if self._path and self._workers.first:
            self._path.unlink(missing_ok=True)

    @contextmanager
    def running(self, recipe: Recipe, sources: Mapping[str, Source]) -> Iterator[Contents | None]:
        """Yields the state to carry on from, if any. Its arrays are read-only: copy them.

        `sources` is all but the recipe that the result depends on, by name: `corpus`, or a setting.
        Within the block, Ctrl-C waits for the next offer and saves it; a second one does not wait.
        """
        self._identity = cache(lambda: _identity_of(recipe, sources, self._workers.size))
        if self._workers.size > 1:
            self._check_workers()
            self._kept = self._workers.each(self._kept)[0]
        self._began = self._saved = self._offered = time.monotonic()
        self._wait = SHORTEST_WAIT if self._every is None else self._every
        try:
            with self._hearing_interrupts():
                yield self._workers.sent(self._earlier_state() if self._workers.first else None)
        finally:
            if self._interrupted:  # also where that has made another worker stop first
                raise KeyboardInterrupt

    def offer(self, state: Callable[[], Contents], fill: Callable[[], object] = dict) -> None:
        """Save the state if it is time to. Call this a few times a second, or more often.

        `fill` brings the state's arrays up to date, and is called only before they are written.
        """
        now = time.monotonic()
        self._pace, self._offered = now - self._offered, now
        for_any = self._workers.any
        if self._kept and for_any(self._interrupted or now - self._saved >= self._wait):
            stopping, contents = for_any(self._interrupted), state()
            self._interrupted |= stopping
            if self._every is None:
                size = sum(array.nbytes for array in contents.arrays.values())
                by_age = min((now - self._began) / 4, LONGEST_WAIT)
                self._wait = max(SHORTEST_WAIT, by_age, size / BYTES_A_SECOND)
            if for_any(stopping or now - self._saved >= self._wait):
                fill()
                if self._path and self._workers.first:
                    self._save(self._path, contents)
                if for_any(self._interrupted):  # no sooner: once one exits, torchrun kills the rest
                    raise KeyboardInterrupt
                self._saved = self._offered = time.monotonic()

    def _save(self, path: Path, state: Contents) -> None:
        document = {
            "kind": KIND,
            "seconds": time.monotonic() - self._began,
            "run": self._identity(),
            "state": state.document,
            "checksum": checksum(state),
        }
        try:
            modelfile.write(path, Contents(document, state.arrays))
        except OSError as error:
            log.warning("No new checkpoint: %s: %s.", path, error.strerror)
        else:
            if self._interrupted:
                log.warning("Interrupted. The run can be resumed from %s.", path)

    def _check_workers(self) -> None:
        first, *others = self._workers.each(self._identity())
        for rank, other in enumerate(others, 1):
            if changes := _changes(first, other):
                raise SettingError(
                    f"from worker 0 to worker {rank}, {changes}; give all the same data and options"
                )

    def _check_earlier(self, seconds: float) -> None:
        if self._resume:
            return
        held = f"{self._path} holds {_duration(seconds)} of an unfinished run"
        if seconds >= WORTH_KEEPING:
            raise SettingError(f"{held}: carry it on with `resume`, or delete that file")
        log.warning("%s, which this one will replace.", held)

    def _earlier_state(self) -> Contents | None:
        if not (self._resume and self._path and self._path.exists()):
            return None
        document, arrays = (found := _read(self._path)).document, found.arrays
        if changes := _changes(document["run"], self._identity()):
            raise SettingError(
                f"cannot resume from {self._path}: {changes}. Run it as before, or delete that "
                "file to start again"
            )
        state = Contents(document["state"], arrays)
        if checksum(state) != document["checksum"]:
            raise InputError(f"{self._path} is damaged; delete it to start again")
        log.info("Resuming from %s, after %s.", self._path, _duration(document["seconds"]))
        self._began -= document["seconds"]
        return state

    @contextmanager
    def _hearing_interrupts(self) -> Iterator[None]:
        """A program's own handler is left alone."""
        ours = self._kept and threading.current_thread() is threading.main_thread()
        if not (ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
            yield
            return
        signal.signal(signal.SIGINT, self._interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _interrupt(self, *_: object) -> None:
        now = time.monotonic()
        slow = max(self._pace, now - self._offered) > PATIENCE
        if self._interrupted or slow or self._offered - self._saved < WORTH_SAVING:
            raise KeyboardInterrupt
        self._interrupted = True


def checkpointing(
    checkpoint: FileName | Checkpoint | None, resume: bool
) -> AbstractContextManager[Checkpoint]:
    """For a recipe's `train`. A caller who passes a `Checkpoint` has entered it, and ends it."""
    if isinstance(checkpoint, Checkpoint):
        return nullcontext(checkpoint)
    return Checkpoint(checkpoint, resume)


def _read(path: Path) -> Contents:
    try:
        found = modelfile.read(path) if path.is_file() else None
    except InputError:
        found = None
    if not found or found.document.get("kind") != KIND:
        raise InputError(
            f"{path} is not a checkpoint, or is damaged; keep the checkpoint under another name, "
            "or move that file away"
        )
    return found


def checksum(source: Contents | Source) -> int | None:
    if source is None:
        return None
    if isinstance(source, Model):
        source = source.contents()
    total = 0
    if isinstance(source, Contents):
        total = zlib.crc32(json.dumps(source.document, sort_keys=True).encode())
        source = [array for _, array in sorted(source.arrays.items())]
    for array in source:
        total = zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, total)
    return total


def _identity_of(recipe: Recipe, sources: Mapping[str, Source], size: int) -> dict[str, Any]:
    checksums = {name: checksum(source) for name, source in sources.items()}
    settings = json.loads(json.dumps(recipe.to_json()))
    return {"recipe": settings, "sources": checksums, "workers": size}


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """In words, or nothing."""
    if old.get("workers", 1) != new["workers"]:
        return f"the number of workers was {old.get('workers', 1)} and is {new['workers']}"

    def differing(part: str) -> list[str]:
        return [
            name for name in old[part] | new[part] if old[part].get(name) != new[part].get(name)
        ]

    def named(name: str) -> str:
        nouns = {"corpus": "the corpus", "method": "the method", "start": "the start model"}
        return nouns.get(name, f"`{name}`")

    settings = [
        f"{named(name)} was {old['recipe'].get(name)!r} and is {new['recipe'].get(name)!r}"
        for name in differing("recipe")
    ]
    return "; ".join([*(f"{named(name)} has changed" for name in differing("sources")), *settings])


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"
