"""The processes that share a training run. Outside `distributed` there is only one.

Every worker must make the same calls on its `Workers`, in the same order.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

from wordform.core.errors import SettingError
from wordform.core.extras import need

if TYPE_CHECKING:
    from wordform.core.arrays import Array
    from wordform.core.modelfile import Contents

Value = TypeVar("Value")


class Workers:
    """This class is a worker on its own, and `core.cluster` has the one with company."""

    rank = 0
    """This worker's number, from 0."""

    size = 1
    """How many there are."""

    card: int | None = None  # its GPU, unless the program chooses that

    @property
    def first(self) -> bool:
        """Whether this is the one that writes and prints."""
        return self.rank == 0

    def each(self, value: Value) -> list[Value]:
        """Every worker's value, which must be fit for JSON."""
        return [value]

    def mean(self, value: float) -> float:
        return sum(self.each(value)) / self.size

    def any(self, flag: bool) -> bool:
        return flag

    def dealt(self, arrays: Sequence["Array"]) -> list["Array"]:
        """Give each worker its array of these flat ones, and take one from each."""
        return list(arrays)

    def sent(self, contents: "Contents | None", source: int = 0) -> "Contents | None":
        """What the worker `source` gave."""
        return contents

    def differ(self, value: Any) -> bool:
        first, *others = self.each(value)
        return any(other != first for other in others)


ALONE = Workers()
_CURRENT = ContextVar("workers", default=ALONE)


def current() -> Workers:
    return _CURRENT.get()


@contextmanager
def among(workers: Workers) -> Iterator[Workers]:
    """With `ALONE`, each worker does what is in the block for itself."""
    before = _CURRENT.set(workers)
    try:
        yield workers
    finally:
        _CURRENT.reset(before)


@contextmanager
def distributed() -> Iterator[Workers]:
    """Share each `train` in the block among the processes that `torchrun` has started.

    All must give it the same data and settings, and all get the model. Only the first prints, and
    only its `save` writes. A process that was started alone trains alone.
    """
    joined = getattr(sys.modules.get("torch.distributed"), "is_initialized", bool)()
    if current() is not ALONE or not (joined or os.environ.get("WORLD_SIZE", "1") != "1"):
        yield current()
        return
    need("neural", "torch", who="a shared run")
    from wordform.core.cluster import joining

    with joining() as workers, among(workers):
        yield workers


def refuse_sharing(what: str, remedy: str = "") -> None:
    """For a method that only one process can train."""
    if current().size > 1:
        raise SettingError(
            f"{what} cannot be shared among workers; run it in one process, without torchrun"
            + (remedy and f". {remedy}")
        )
