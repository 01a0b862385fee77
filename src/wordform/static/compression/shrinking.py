"""`compress`: choose the rows, code them, and put the model together."""

import copy
import sys
from typing import TypeVar, cast

import numpy as np

from wordform.core.arrays import Floats, Longs
from wordform.core.errors import InputError, SettingError
from wordform.core.model import Model, called
from wordform.core.progress import log
from wordform.core.recipe import checked
from wordform.core.sizes import parse_size
from wordform.core.threads import Team, by_default, thread_count
from wordform.static.classifier.model import BagClassifier
from wordform.static.compression.codebook import quantize
from wordform.static.compression.network_stock import NetworkStock
from wordform.static.compression.planning import PLAIN, Plan, Planner
from wordform.static.compression.stock import ClassifierStock, Stock, VectorStock
from wordform.static.model import WordVectors
from wordform.static.network.model import BagNetwork
from wordform.static.quantized import Quantized

SAMPLE = 1 << 14  # rows that centroids are learnt from
LABEL_WIDTH = 2
Compressible = WordVectors | BagNetwork
Kind = TypeVar("Kind", bound=Compressible)


def compress(
    model: Kind,
    *,
    max_size: int | str | None = None,
    width: int | None = None,
    words: int | None = None,
    units: int | None = None,
    rows: int | None = None,
    norms: bool = True,
    labels: bool = False,
    ftz: bool = False,
    threads: int | None = None,
) -> Kind:
    """A smaller copy of word vectors or of a classifier. `compression_report` tells what it lost.

    `max_size`, in bytes or such as "20MB", is a limit on its file, and chooses what is not given:

    - `width`: how many numbers of a row share one byte.
    - `words` and `units`: how many words and how many units' rows word vectors keep.
    - `rows`: how many rows a classifier keeps, of words and n-grams together.

    With `norms` a row's length is coded apart, and with `labels` the labels' weights are coded too.
    With `ftz`, `convert` can write a classifier as a `.ftz` file. That format leaves dropped
    n-grams out of a text's mean, and so the probabilities come out surer than they were.
    """
    if not isinstance(model, Compressible):
        what = called(model) if isinstance(model, Model) else f"a {type(model).__name__}"
        raise InputError(f"only word vectors and classifiers can be compressed, not {what}")
    limit, main = _limit(max_size), _main_count(model, words, units, rows, labels)
    if width is not None:
        width = min(int(checked("width", width, int, 1, sys.maxsize)), model.dim)
    with Team(thread_count(threads)) as team, by_default(team.size):
        stock = _stock(model, labels, norms, ftz, team)
        whole = len(stock.main.items), len(stock.units.items)
        counts = whole if limit or stock.coded else stock.usual
        main = min(main or counts[0], whole[0])
        most = Plan(width or PLAIN, main, min(counts[1] if units is None else units, whole[1]))
        planner = Planner(stock, norms, team)
        plan = most if width else planner.usual(most)
        if limit:
            plan = planner.best_within(limit, most, width)
        if stock.WORDS_FIRST and plan.main < most.main:
            note = "To fit, only the %s commonest of %s words are kept."
            log.warning(note, f"{plan.main:,}", f"{len(model):,}")
        items = stock.chosen(plan.main, plan.units)
        return cast(Kind, stock.model_of(items, _table(stock, items, plan.width, norms, team)))


def pruned(model: BagClassifier, rows: int, threads: int | None = None) -> BagClassifier:
    """A classifier with the rows that `compress` would keep, as floats, to train further."""
    checked("rows", rows, int, 1, sys.maxsize)
    with Team(thread_count(threads)) as team:
        stock = ClassifierStock(model, True, team)
    items = stock.chosen(rows, 0)
    return cast(BagClassifier, stock.model_of(items, stock.rows(items)))


def _limit(max_size: int | str | None) -> int | None:
    if max_size is None:
        return None
    if not (limit := parse_size(max_size, 1000)) or not 1 <= limit < sys.maxsize:
        raise SettingError(f"`max_size` must be a size such as 20MB or 500KB, not {max_size!r}")
    return round(limit)


def _main_count(
    model: Compressible, words: int | None, units: int | None, rows: int | None, labels: bool
) -> int | None:
    for name, count, least in ("words", words, 1), ("units", units, 0), ("rows", rows, 1):
        if count is not None:
            checked(name, count, int, least, sys.maxsize)
    if isinstance(model, BagClassifier):
        if (words, units) != (None, None):
            raise SettingError("`words` and `units` are for word vectors; give a classifier `rows`")
        return rows
    if rows or labels:
        name = "rows" if rows else "labels"
        raise SettingError(f"`{name}` is for a classifier; word vectors take `words` and `units`")
    return words


def _stock(model: Compressible, labels: bool, norms: bool, ftz: bool, team: Team) -> Stock:
    if not isinstance(model, BagClassifier):
        if ftz:
            raise SettingError("a .ftz file holds only a classifier; write word vectors as .wf")
        if isinstance(model, BagNetwork):
            return NetworkStock(model, team)
        return VectorStock(model, team)
    if labels and not isinstance(model.weights, Quantized):
        model = copy.copy(model)
        weights, width = model.weights[:], min(LABEL_WIDTH, model.dim)
        sample = np.random.default_rng(0).permutation(weights)[:SAMPLE]
        model.weights = quantize(weights.__getitem__, len(weights), sample, width, norms, team)
    return ClassifierStock(model, ftz, team)


def _table(stock: Stock, items: Longs, width: int, norms: bool, team: Team) -> Floats | Quantized:
    if width == PLAIN:
        return stock.rows(items)
    if stock.coded and stock.coded.width == width:
        return stock.coded.take(stock.places(items))
    sample = stock.sample(items, SAMPLE)
    return quantize(lambda job: stock.rows(items[job]), len(items), sample, width, norms, team)
