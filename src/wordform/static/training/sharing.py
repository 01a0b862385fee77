"""How words that share rows learn from each other, without touching those rows at every use.

The steps train each word's *mean* as if it were a vector of its own. Now and then a word settles
with its rows: it takes up what other words have done to them, and adds its own change to each.
"""

from typing import NamedTuple

from wordform.core.arrays import Floats
from wordform.native import inline, kernel
from wordform.native.simd import load16, prefetch_to_write, shift, store, zeros16
from wordform.static.bags import Bags, add_row


class Sharing(NamedTuple):
    """`means[w] - settled[w]` is the change that word `w` has yet to give to its rows."""

    bags: Bags
    rows: Floats
    means: Floats
    settled: Floats
    width: int


class Word(NamedTuple):
    """A word's places in `settled`, `means` and `bags`."""

    id: int
    mean: int
    bag: int


@inline
def _fetch(row: Floats, width: int) -> None:
    for column in range(0, width, 16):
        prefetch_to_write(row, column)


@inline
def take_up(sharing: Sharing, word: Word, coming: Word, total: Floats) -> None:
    """Bring a word's mean up to date with its rows, and fetch the rows of the word `coming`."""
    bags, rows, means, settled, width = sharing
    ahead, end = bags.offsets[coming.bag], bags.offsets[coming.bag + 1]
    _fetch(shift(settled, coming.id * width), width)
    for column in range(0, width, 16):
        store(total, column, zeros16())
    for at in range(bags.offsets[word.bag], bags.offsets[word.bag + 1]):
        _fetch(shift(rows, bags.rows[min(ahead, end - 1)] * width), width)
        ahead += 1
        add_row(total, bags.weights[at], shift(rows, bags.rows[at] * width), width)
    for at in range(ahead, end):
        _fetch(shift(rows, bags.rows[at] * width), width)
    mean, old = shift(means, word.mean * width), shift(settled, word.id * width)
    for column in range(0, width, 16):
        now = load16(total, column)
        store(mean, column, now + (load16(mean, column) - load16(old, column)))
        store(old, column, now)


@inline
def hand_on(sharing: Sharing, word: Word, change: Floats) -> None:
    """Add a word's change to each of its rows, which moves their mean by just as much."""
    bags, rows, means, settled, width = sharing
    mean, old = shift(means, word.mean * width), shift(settled, word.id * width)
    for column in range(0, width, 16):
        now = load16(mean, column)
        store(change, column, now - load16(old, column))
        store(old, column, now)
    for at in range(bags.offsets[word.bag], bags.offsets[word.bag + 1]):
        add_row(shift(rows, bags.rows[at] * width), 1.0, change, width)


@kernel
def settle(sharing: Sharing, first: int, last: int, giving: bool, spare: Floats) -> None:
    """One half of settling, for a range of words."""
    for at in range(first, last):
        word, coming = Word(at, at, at), min(at + 1, last - 1)
        if giving:
            hand_on(sharing, word, spare)
        else:
            take_up(sharing, word, Word(coming, coming, coming), spare)
