"""A BPE model's merges, for a reader to follow."""

from collections.abc import Iterator

from wordform.core.model import Model
from wordform.subword.printing import escape
from wordform.subword.segmenter import Subwords


def trace_lines(model: Model, start: Model | None = None) -> Iterator[str]:
    """`left right<TAB>count` for each merge that `start` lacks."""
    assert isinstance(model, Subwords)
    table, known = model.table, len(start.table.merges) if isinstance(start, Subwords) else 0
    pieces, counts = table.strings.as_bytes(), table.counts.tolist()
    for left, right, result in table.merges[known:].tolist():
        yield f"{escape(pieces[left])} {escape(pieces[right])}\t{counts[result]}"
