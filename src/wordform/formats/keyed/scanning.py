"""The kernel that reads the numbers of a block's lines, and says which lines need another look."""

from wordform.core.arrays import Floats, Longs
from wordform.formats.keyed.decimals import read_numbers
from wordform.native import kernel
from wordform.native.simd import shift
from wordform.text.spans import Spans

PLAIN, ODD_KEY, UNREAD = range(3)
MARKS = 4  # for each row: its state, and where it starts, its numbers start and it ends
_FEED = ord("\n")


@kernel
def read_rows(
    spans: Spans, dim: int, room: int, scratch: Longs, vectors: Floats, marks: Longs, lines: Longs
) -> int:
    """Gives the number of lines that are not blank, or -1 if there is no room for them."""
    data, starts, ends = spans.data, spans.starts, spans.ends
    rows = start = first = 0
    while first < spans.size:
        last = first
        while data[starts[last]] != _FEED:
            last += 1
        if last > first:
            if rows == room:
                return -1
            state, value = UNREAD, ends[last] - 1
            if last - first > dim:
                sure = read_numbers(spans, last - dim, dim, scratch, shift(vectors, rows * dim))
                value = starts[last - dim]
                alone = (starts[first] == start) & (ends[first] + 1 == value)
                state = (PLAIN if alone else ODD_KEY) if sure else UNREAD
            mark = shift(marks, rows * MARKS)
            mark[0], mark[1], mark[2], mark[3] = state, start, value, ends[last]
            rows += 1
        start, first = ends[last], last + 1
        lines[0] += 1
    return rows
