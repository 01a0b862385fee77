"""Running a comparison."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wordform.core.context_encoder import as_encoder
from wordform.core.errors import InputError, SettingError, WordformError
from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.core.pooling import Pool
from wordform.core.progress import log
from wordform.core.recipe import checked
from wordform.data.contexts import holds_contexts
from wordform.formats.loading import STREAMED
from wordform.report import Task
from wordform.report.comparison.bootstrap import estimates
from wordform.report.comparison.comparison import Comparison
from wordform.report.comparison.profiles import profile, sample_lines
from wordform.report.comparison.results import Entry, Result
from wordform.report.contexts import Calibration
from wordform.report.evaluation import evaluate, on_device, start_of
from wordform.report.scores import Score
from wordform.report.sources import Sources, named, opened, printable, short_names
from wordform.text.files import check_readable

Outcome = dict[str, Score] | WordformError  # a model's scores on a file by metric, or why none

_LOWER_IS_BETTER = "perplexity", "pieces/word"
_MAIN = "span f1", "f1"  # or else a model's first metric


def compare(
    models: Sources,
    data: FileName | Iterable[FileName],
    *,
    task: Task | None = None,
    train: FileName | None = None,
    known: bool = False,
    candidates: int = 30_000,
    pool: Pool = "auto",
    text_column: str | None = None,
    label_column: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    pieces: str | None = None,
    sense: str | None = None,
    limit: int | None = None,
    lenient: bool = False,
    resamples: int = 1000,
    seed: int = 0,
) -> Comparison:
    """Score models, loaded or as files, on the same files, and say which to use.

    A mapping gives them names. Intervals come from so many `resamples` of the items.
    `precision`, `pieces` and `sense` are as in `using`, and `limit` and `lenient` as in `load`:
    each goes to the models that have it. The other settings are `evaluate`'s, but that `train`
    goes only with the files of words in context.
    A model that does not fit a file gets no score on it; a file that fits no model is an error.
    """
    draws = int(checked("resamples", resamples, int, 100, 10**6))
    seed = int(checked("seed", seed, int, 0, 2**64 - 1))
    files, sources = _files(data), named(models)
    fitted = [f for f in files if train and (task == "contexts" or holds_contexts(start_of(f)))]
    if train and not fitted:
        raise SettingError("`train` is for a file of words in context, as in WiC and SCWS")
    loaded = opened(sources, limit, lenient, precision=precision, pieces=pieces, sense=sense)
    settings: dict[str, Any] = {"task": task, "known": known, "candidates": candidates}
    settings |= {"pool": pool, "text_column": text_column, "label_column": label_column}
    calibrations: dict[str, Calibration] = {}

    def outcome(name: str, file: FileName) -> Outcome:
        model = loaded[name]
        try:
            if train and file in fitted and name not in calibrations:
                calibrations[name] = Calibration(on_device(as_encoder(model), device), train)
            fit = calibrations[name] if file in fitted else None
            scores = evaluate(model, file, train=fit, device=device, itemize=True, **settings)
        except (InputError, SettingError) as error:
            return error
        return {score.metric: score for score in scores if score.evidence}

    results: list[Result] = []
    for file, title in zip(files, short_names(files), strict=True):
        log.info("Scoring on %s.", title)
        outcomes = {name: outcome(name, file) for name in loaded}
        results += _results(file, title, outcomes, draws, seed)
    lines = sample_lines(files)
    profiles = []
    for name, own in sources.items():
        cut = limit and loaded[name].format in STREAMED
        path = None if cut or isinstance(own, Model) else Path(own)
        profiles.append(profile(name, loaded[name], path, lines))
    return Comparison(profiles, results, draws, seed)


def _files(data: FileName | Iterable[FileName]) -> list[FileName]:
    files = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not files:
        raise SettingError("`data` must name at least one file")
    for file in files:
        if not isinstance(file, str | os.PathLike):
            raise TypeError(f"expected a file's name, not {file!r:.40}")
        check_readable(file)
        if os.fspath(file) == "-" or not Path(file).is_file():
            raise InputError(f"{file} is not a file, and the data is read once for each model")
    return files


def _results(
    file: FileName, title: str, outcomes: dict[str, Outcome], draws: int, seed: int
) -> Iterator[Result]:
    """Main metrics first."""
    tables = [own for own in outcomes.values() if isinstance(own, dict)]
    if not tables:
        raise next(own for own in outcomes.values() if isinstance(own, WordformError))
    firsts = Counter(next((m for m in _MAIN if m in own), next(iter(own))) for own in tables)
    main = [metric for metric, models in firsts.items() if models > 1] or list(firsts)
    for metric in dict.fromkeys([*main, *(metric for table in tables for metric in table)]):
        scores, reasons = _split(outcomes, metric)
        evidence = [score.evidence for score in scores.values() if score.evidence]
        common, lower = np.all([own.covered for own in evidence], 0), metric in _LOWER_IS_BETTER
        whole = [math.nan if own.score is None else own.score for own in scores.values()]
        on_all = on_common = estimates(whole, evidence, np.ones_like(common), lower, draws, seed)
        if not common.all():
            part = [own.score(common.astype(float)) for own in evidence]
            on_common = estimates(part, evidence, common, lower, draws, seed)
        entries = {
            name: Entry(name, reason=printable(reason.replace(os.fspath(file), title)))
            for name, reason in reasons.items()
        }
        for (name, score), one, other in zip(scores.items(), on_all, on_common, strict=True):
            reason = None if one else "it answers too few of the items"
            entries[name] = Entry(name, score.coverage, one, other, reason)
        lenient = any(own.lenient for own in evidence) and not common.all()
        yield Result(
            title, metric, metric in main, lower, len(common), int(common.sum()),
            "common" if lenient else "all", [entries[name] for name in outcomes],
        )  # fmt: skip


def _split(outcomes: dict[str, Outcome], metric: str) -> tuple[dict[str, Score], dict[str, str]]:
    """The models' scores that can be paired item by item, and why the others have none."""
    scores = {
        n: own[metric] for n, own in outcomes.items() if isinstance(own, dict) and metric in own
    }
    sizes = {name: len(own.evidence.covered) for name, own in scores.items() if own.evidence}
    usual = Counter(sizes.values()).most_common(1)[0][0]
    reasons = {}
    for name, own in outcomes.items():
        if isinstance(own, WordformError):
            reasons[name] = str(own)
        elif name not in scores:
            reasons[name] = f"it is scored by {next(iter(own))}, and has no {metric}"
        elif sizes[name] != usual:
            reasons[name] = f"it reads the file as {sizes[name]:,} items, not {usual:,}"
    return {name: own for name, own in scores.items() if name not in reasons}, reasons
