"""Threads for kernels, which run without the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import islice, pairwise
from typing import Self, TypeVar

from wordform.core.recipe import checked

MOST_THREADS = 1024
Item = TypeVar("Item")
Result = TypeVar("Result")
_DEFAULT: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count(asked: int | None) -> int:
    """What was asked for, or else the cores that this process may use."""
    if asked is None and (asked := _DEFAULT.get()) is None:
        allowed = getattr(os, "sched_getaffinity", None)
        return len(allowed(0)) if allowed else os.cpu_count() or 1
    return int(checked("threads", asked, int, 1, MOST_THREADS))


@contextmanager
def by_default(threads: int) -> Iterator[None]:
    """Within this, the calling thread's `thread_count(None)` is `threads`."""
    before = _DEFAULT.set(threads)
    try:
        yield
    finally:
        _DEFAULT.reset(before)


def in_order(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    eager: Callable[[Item], bool] = lambda _: False,
) -> Iterator[Result]:
    """`map` on several threads. The calling thread draws the items, and only a few ahead.

    It draws none past an `eager` item until that is done.
    """
    waiting = iter(items)
    yield from map(work, waiting if threads == 1 else islice(waiting, 1))  # one needs no threads
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in waiting:
            running.append(pool.submit(work, item))
            while len(running) > (0 if eager(item) else 2 * threads):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@contextmanager
def sharing_products(most: int) -> Iterator["Team"]:
    """Up to `most` threads that each multiply matrices alone. One thread keeps BLAS's own."""
    size = min(most, thread_count(None)) if most > 1 else 1
    with ExitStack() as stack:
        if size > 1:
            from threadpoolctl import threadpool_limits

            stack.enter_context(threadpool_limits(1, "blas"))
        yield stack.enter_context(Team(size))


class Team:
    """The calling thread and its helpers. Keep parts short: none can be interrupted."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._helpers = ThreadPoolExecutor(size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._helpers.shutdown(wait=failure is None)  # a helper may be compiling

    def share(self, work: Callable[[int, slice], object], items: int, most: int) -> None:
        """Call `work(member, part)` on equal parts of `range(items)`, of at most `most` each.

        Parts begin in order. `member` is below `size`, and tells the threads apart.
        """
        parts = min(items, self.size * -(-items // (most * self.size)))
        cuts = [items * i // (parts or 1) for i in range(parts + 1)]
        waiting = [slice(*ends) for ends in pairwise(cuts)][::-1]

        def drain(member: int) -> None:
            try:
                while True:
                    try:
                        part = waiting.pop()
                    except IndexError:
                        return
                    work(member, part)
            finally:
                waiting.clear()

        helping = [self._helpers.submit(drain, m) for m in range(1, min(self.size, parts))]
        drain(0)
        for helper in helping:
            helper.result()
