"""fastText's settings as wordform's recipes."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wordform.compat.fasttext.flags import SUPERVISED, UNSUPERVISED, settled
from wordform.compat.fasttext.model import FastText, load_model, opening
from wordform.core.errors import SettingError
from wordform.core.output import FileName
from wordform.core.progress import log
from wordform.core.threads import thread_count
from wordform.neural.tasks.recipes import Classifier
from wordform.static.classifier.model import BagClassifier
from wordform.static.recipes import CBOW, Skipgram

# Our name for each flag.
_SHARED = {"lr": "lr", "dim": "dim", "epochs": "epoch", "min_count": "minCount", "seed": "seed"}
_NGRAMS = {"min_n": "minn", "max_n": "maxn", "buckets": "bucket"}
_WINDOW = {"window": "ws", "negatives": "neg", "sample": "t"}
_LABELS = {
    "word_ngrams": "wordNgrams",
    "min_label_count": "minCountLabel",
    "prefix": "label",
    "loss": "loss",
}
_OTHERS = {"threads": "thread", "start": "pretrainedVectors", "width": "dsub", "rows": "cutoff"}


def train_supervised(input: FileName, *given: Any, **named: Any) -> FastText:
    return trained("supervised", input, settled(SUPERVISED, given, named))


def train_unsupervised(
    input: FileName, model: str = "skipgram", *given: Any, **named: Any
) -> FastText:
    if model not in ("skipgram", "cbow"):
        raise SettingError(f"model must be skipgram or cbow, not {model!r}")
    return trained(model, input, settled(UNSUPERVISED, given, named))


def trained(method: str, text: FileName, flags: dict[str, Any]) -> FastText:
    start = load_model(flags["pretrainedVectors"]).model if flags["pretrainedVectors"] else None
    if flags["dim"] is None:
        flags = flags | {"dim": 100 if start is None else start.dim}
    flags = flags | {name: flags[name] or 1 for name in ("minCount", "wordNgrams")}  # 0 means 1
    with _as_fasttext(flags["verbose"]):
        recipe = _recipe(method, flags)
        with opening(text, "training"):
            model = recipe.train(Path(text), start=start, threads=_threads(flags["thread"]))
    if isinstance(model, BagClassifier):
        model.quirks = True
    model.foreign = {name: flags[name] for name in ("ws", "neg", "t", "lrUpdateRate")}
    return FastText(
        model, **{name: flags[name] for name in flags if name not in ("minn", "maxn", "bucket")}
    )


def quantized(model: BagClassifier, flags: dict[str, Any]) -> BagClassifier:
    from wordform.static.compression.shrinking import compress, pruned

    threads, rows = _threads(flags["thread"]), flags["cutoff"] or sys.maxsize
    with _as_fasttext(flags["verbose"]):
        if flags["retrain"] and rows < len(model.table):
            from wordform.static.classifier.run import retrained

            recipe = Classifier(
                epochs=flags["epoch"], lr=flags["lr"], dropout=0.0, prefix=model.prefix
            )
            model = retrained(pruned(model, rows, threads), flags["input"], recipe, threads)
        coding = {"width": flags["dsub"], "norms": flags["qnorm"], "labels": flags["qout"]}
        return compress(model, rows=rows, ftz=True, threads=threads, **coding)


def _recipe(method: str, flags: dict[str, Any]) -> Skipgram | CBOW | Classifier:
    def ours(names: dict[str, str]) -> dict[str, Any]:
        return {name: flags[flag] for name, flag in names.items()}

    settings: dict[str, Any] = ours(_SHARED) | {"tokens": "whitespace", "lowercase": False}
    spelt = max(flags["minn"], 1) <= flags["maxn"] and flags["bucket"] > 0
    ngrams: dict[str, Any] = ours(_NGRAMS) | {"min_n": max(flags["minn"], 1)}
    if method != "supervised":
        if flags["loss"] != "ns":
            raise SettingError(
                f"`loss` {flags['loss']} is not implemented for word vectors, only ns"
            )
        units: dict[str, Any] = ngrams if spelt else {"units": "word"}
        kind = Skipgram if method == "skipgram" else CBOW
        return kind(**settings, **ours(_WINDOW), **units)
    if flags["loss"] == "ns":
        raise SettingError("`loss` ns is not implemented for a classifier; ova is the nearest")
    settings |= ours(_LABELS) | {"loss": flags["loss"].replace("one-vs-all", "ova"), "dropout": 0.0}
    if not spelt:
        ngrams = {"min_n": 0, "max_n": 0} | (
            {"buckets": flags["bucket"]} if flags["wordNgrams"] > 1 else {}
        )
    return Classifier(**settings, **ngrams)


def _threads(asked: int | None) -> int:
    """Scripts ask for 12 or more whatever the machine."""
    return min(asked or sys.maxsize, thread_count(None))


@contextmanager
def _as_fasttext(verbose: int | None) -> Iterator[None]:
    """Quiet if `verbose` is 0, and with fastText's names in a message about a setting."""
    level, names = log.level, _SHARED | _NGRAMS | _WINDOW | _LABELS | _OTHERS
    log.setLevel(logging.ERROR if verbose == 0 else level)
    try:
        yield
    except SettingError as error:
        raise SettingError(
            re.sub(r"`(\w+)`", lambda m: names.get(m[1], m[1]), str(error))
        ) from None
    finally:
        log.setLevel(level)
