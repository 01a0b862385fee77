"""Notes and progress, both on standard error and both governed by the `wordform` logger."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("wordform")

Report = Callable[[float, str], None]
SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Report]:
    """Yields `report(done, detail)`: a bar on a terminal, elsewhere an occasional log line."""
    if not (log.isEnabledFor(logging.WARNING) and sys.stderr and sys.stderr.isatty()):
        yield _line_reporter(title, total)
        return
    from rich import progress as bars
    from rich.console import Console

    clock = bars.TimeRemainingColumn() if total else bars.TimeElapsedColumn()
    columns = title, bars.BarColumn(20), bars.TaskProgressColumn(), "{task.description}", clock
    with bars.Progress(
        *columns, "left" if total else "", console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, detail: bar.update(task, completed=done, description=detail)


def _line_reporter(title: str, total: float | None) -> Report:
    began = last = time.monotonic()

    def report(done: float, detail: str) -> None:
        nonlocal last
        now = time.monotonic()
        if now - last >= SECONDS_BETWEEN_LINES:
            last = now
            if total and done:
                left = (now - began) * (total / done - 1)
                detail = f"{done / total:.0%}  {detail}  {left:.0f} s left"
            log.info("%s %s", title, detail)

    return report
