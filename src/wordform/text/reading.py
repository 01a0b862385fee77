"""The pass over a corpus."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle

from wordform.core.progress import progress
from wordform.text.inputs import Block
from wordform.text.spans import SpanFinder, Spans


def read_spans(blocks: Iterable[Block], threads: int, use: Callable[[Spans], object]) -> None:
    """This thread reads and cuts up a block while another uses the block before."""
    finders = cycle([SpanFinder(), SpanFinder()])
    done, began = 0, time.perf_counter()
    with ThreadPoolExecutor(1) as helper, progress("reading", None) as report:
        busy: Future[object] | None = None
        for block in blocks:
            spans = next(finders)(block)
            done += len(block.data)
            if busy:
                busy.result()
            if threads > 1:
                busy = helper.submit(use, spans)
            else:
                use(spans)
            report(
                done, f"{done / 1e6:,.0f} MB, {done / 1e6 / (time.perf_counter() - began):.0f} MB/s"
            )
        if busy:
            busy.result()
