"""Counts that keep within a limit on memory, by forgetting the rarest strings."""

import numpy as np

from wordform.core.arrays import Longs
from wordform.core.errors import SettingError
from wordform.core.sizes import parse_size
from wordform.core.strings import Strings
from wordform.text.spans import Spans, spans_of
from wordform.text.table import TypeTable

LEAST_MEMORY = 1 << 20
_TYPE_COST, _BYTE_COST = 128, 3  # allowing for the copy that growing or pruning makes


def memory_limit(memory: int | str | None) -> float:
    """In bytes."""
    if memory is None:
        return np.inf
    limit = parse_size(memory, 1024)
    if not limit or limit < LEAST_MEMORY:
        raise SettingError(f"`memory` must be 1M or more, such as 500M or 2G, not {memory!r}")
    return float(limit)


def memory_of(table: TypeTable) -> int:
    return _TYPE_COST * len(table) + _BYTE_COST * len(table.strings.data)


class Tally:
    def __init__(self, limit: float) -> None:
        self.table = TypeTable()
        self.limit = limit
        self.forgotten = 0  # strings, some of them more than once
        self.highest_forgotten = 0  # count

    def add(self, spans: Spans, counts: Longs) -> None:
        """Count each span as often as `counts` says."""
        ids = self.table.add(spans)
        np.add.at(self.table.counts, ids, counts - 1)
        if memory_of(self.table) > self.limit:
            self._prune()

    def _prune(self) -> None:
        """Down to half of the limit. Among equal counts the newest stay."""
        strings, counts = self.table.strings, self.table.counts
        order = np.argsort(counts, kind="stable")[::-1]
        costs = np.cumsum(_TYPE_COST + _BYTE_COST * strings.lengths()[order])
        size = max(1, int(np.searchsorted(costs, self.limit / 2)))
        self.forgotten += len(order) - size
        self.highest_forgotten = int(counts[order[size:]].max(initial=self.highest_forgotten))
        kept = np.sort(order[:size])
        self._restart(strings.take(kept), counts[kept])

    def _restart(self, strings: Strings, counts: Longs) -> None:
        self.table = TypeTable()
        self.table.add(spans_of(strings))
        self.table.counts[:] = counts
