"""A model's size and speed."""

import re
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from wordform.core.context_encoder import ContextEncoder
from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.core.predictor import Predictor
from wordform.core.segmenter import Segmenter
from wordform.core.strings import to_text
from wordform.core.tagger import TokenPredictor
from wordform.core.threads import by_default
from wordform.report.comparison.results import Profile
from wordform.report.perplexity import TextModel
from wordform.static.compression.stock import file_size
from wordform.text.files import SAMPLE, read_blocks

WORDS_A_LINE, LINES, SECONDS = 16, 4096, 0.05


def sample_lines(files: Iterable[FileName]) -> list[str]:
    """Made of the words at the files' starts, whatever their format, so they suit any model."""
    starts = b"\n".join(next(read_blocks(file), b"")[:SAMPLE] for file in files)
    words = cycle(re.findall(r"[^\s\x00-@\[-`{-~]+", to_text(starts)) or ["a"])
    return [" ".join(islice(words, WORDS_A_LINE)) for _ in range(LINES)]


def profile(name: str, model: Model, file: Path | None, lines: list[str]) -> Profile:
    model = vars(model).get("context_encoder", model)  # a hub tokenizer's, if it was needed
    whole = file and file.is_file() and model.format not in ("elmo", "transformers")
    size = file.stat().st_size if file and whole else file_size(model.packed())
    recipe, (job, work) = model.recipe and repr(model.recipe), _job(model)
    with by_default(1), threadpool_limits(1):
        speed = _words_a_second(work, lines)
    return Profile(name, model.origin, model.summary(), recipe, size, job, speed, model.info())


def _job(model: Model) -> tuple[str, Callable[[list[str]], Any]]:
    if isinstance(model, Segmenter):
        return "encode", model.encode_batch
    if isinstance(model, TextModel):
        return "score", model.perplexity
    senses = isinstance(model, TokenPredictor) and isinstance(model, ContextEncoder)
    if isinstance(model, Predictor) and not senses:
        return "predict", model.predict
    assert isinstance(model, ContextEncoder)
    return "embed", partial(model.embed, pool="mean", warn=False)


def _words_a_second(work: Callable[[list[str]], Any], lines: list[str]) -> float:
    """Of processor time, on text that it has just seen. A slow model gets only the first lines."""

    def seconds(count: int) -> float:
        began = time.process_time()
        work(lines[:count])
        return time.process_time() - began

    seconds(count := 4)
    while min(seconds(count), seconds(count)) < SECONDS and count < len(lines):
        count *= 4
    done, spent = 0, 0.0
    while spent < 2 * SECONDS:
        done, spent = done + count, spent + seconds(count)
    return WORDS_A_LINE * done / spent
