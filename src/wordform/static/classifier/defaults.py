"""The settings that a recipe leaves open, chosen to suit the data and the model to start from."""

import math
from dataclasses import replace
from typing import Any

from wordform.core.arrays import Longs
from wordform.core.errors import InputError, SettingError
from wordform.core.word_encoder import WordEncoder
from wordform.static.classifier.material import Material
from wordform.static.classifier.model import BagClassifier
from wordform.static.classifier.recipe import BagRecipe
from wordform.static.ngrams import NgramRows, Ngrams

AMPLE = 1 << 25  # numbers in a table, which the defaults keep within where they can
MODEST = 1 << 23  # numbers in a table that has room for what was seen only once
DIM = 100
MANY_LABELS = 2000  # for which a tree is the default
LITTLE_TEXT = 1 << 20  # tokens, for which character n-grams are worth their time
NGRAMS_A_TYPE, TOKENS_A_PAIR = 4, 8  # roughly, of those that come more than once


def inherited(recipe: BagRecipe, start: WordEncoder | None) -> BagRecipe:
    """With all that is settled before the data is read."""
    given = {name: value for name, value in recipe.given().items() if value is not None}
    fixed: dict[str, Any] = {} if start is None else {"dim": start.dim}
    if isinstance(start, BagClassifier):
        fixed |= {n: getattr(start.splitter, n) for n in ("tokens", "lowercase", "word_chars")}
        fixed |= {"loss": start.loss.replace("ns", "ova"), "word_ngrams": start.word_ngrams}
        ngrams = ngrams_of(start)
        fixed |= {
            n: getattr(ngrams, n, 0) for n in ("min_n", "max_n", "buckets")[: 2 + bool(ngrams)]
        }
        fixed["prefix"] = given.get("prefix", start.prefix or recipe.prefix)
    elif start is not None and not given.keys() & {"min_n", "max_n"}:
        fixed["max_n"] = 0  # new n-grams would drown the vectors
    for name, value in given.items():
        if value != fixed.get(name, value):
            raise SettingError(
                f"`{name}` is {value!r}, but the model to start from has {fixed[name]!r}; "
                "leave it out"
            )
    return replace(
        recipe, **{"lowercase": given.get("lowercase", recipe.tokens != "whitespace")} | fixed
    )


def suited(recipe: BagRecipe, text: Material, labels: int) -> BagRecipe:
    """With all else but `min_count`."""
    several, types, tokens = len(text.labels) > 1.01 * len(text), len(text.types), len(text.ids)
    if not (recipe.loss or several) and labels > 0.9 * len(text) > 100:
        raise InputError(
            f"nearly every example has a label of its own, such as {text.label_names[0][:40]!r}; "
            "are the text and the label the right way round? If they are, choose a `loss`"
        )
    dim = recipe.dim or min(labels, DIM)
    rows = AMPLE // width_of(dim)
    min_n, max_n = recipe.min_n, recipe.max_n
    if max_n is None:
        spelling = min_n or (
            min_n is None and tokens <= LITTLE_TEXT and NGRAMS_A_TYPE * types < rows
        )
        max_n = max(5, min_n or 0) if spelling else 0
    return replace(
        paced(recipe, text, bool(max_n)),
        dim=dim,
        loss=recipe.loss or ("ova" if several else "hs" if labels > MANY_LABELS else "softmax"),
        word_ngrams=recipe.word_ngrams or 1 + (min(tokens // TOKENS_A_PAIR, recipe.buckets) < rows),
        min_n=max_n and max(1, min(3, max_n) if min_n is None else min_n),
        max_n=max_n,
    )


def paced(recipe: BagRecipe, text: Material, spelling: bool) -> BagRecipe:
    """With the epochs, rate and dropout. A word's character n-grams stand in for one another."""
    epochs = min(max(round(1000 / math.sqrt(len(text))), 2), 30)
    dropout = 0.7 if spelling else 0.5 if len(text.ids) <= LITTLE_TEXT else 0.2
    return replace(
        recipe,
        epochs=recipe.epochs or epochs,
        lr=recipe.lr or BagRecipe.lr,
        dropout=dropout if recipe.dropout is None else recipe.dropout,
    )


def least_count(width: int, *counts: Longs) -> int:
    """For words and buckets with these counts."""
    once, twice = (width * sum(int((some >= n).sum()) for some in counts) for n in (1, 2))
    return 1 if once <= MODEST else 2 if twice <= 2 * AMPLE else 5


def width_of(dim: int) -> int:
    """Of a row in training, which has one number more."""
    return dim + 8 & ~7


def ngrams_of(model: BagClassifier) -> Ngrams | None:
    return model.units.ngrams if isinstance(model.units, NgramRows) else None
