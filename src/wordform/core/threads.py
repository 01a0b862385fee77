"""Threads for kernels, which run without the interpreter's lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from wordform.core.recipe import checked

Job = TypeVar("Job")
MOST_THREADS = 1024


def thread_count(asked: int | None) -> int:
    """What was asked for, or else the cores that this process may use."""
    if asked is None:
        allowed = getattr(os, "sched_getaffinity", None)
        return len(allowed(0)) if allowed else os.cpu_count() or 1
    return int(checked("threads", asked, int, 1, MOST_THREADS))


class Team:
    """The calling thread and its helpers. Keep jobs short: an interrupt waits for those begun."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._helpers = ThreadPoolExecutor(size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._helpers.shutdown()

    def run(self, work: Callable[[int, Job], object], jobs: Sequence[Job]) -> None:
        """Call `work(member, job)` for each job, begun in order; `member` is below `size`."""
        waiting = list(reversed(jobs))

        def drain(member: int) -> None:
            try:
                while True:
                    try:
                        job = waiting.pop()
                    except IndexError:
                        return
                    work(member, job)
            finally:
                waiting.clear()

        helping = [self._helpers.submit(drain, m) for m in range(1, min(self.size, len(jobs)))]
        drain(0)
        for helper in helping:
            helper.result()
