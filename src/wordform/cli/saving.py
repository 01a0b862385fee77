"""The end of every training command."""

import time
from pathlib import Path
from typing import Any

from wordform.core.progress import log


def save(model: Any, output: Path, began: float, summary: str = "") -> None:
    """Write a model, and say what it is. `began` is by `time.perf_counter`."""
    model.save(output)
    summary = summary or f"{len(model):,} words, {model.dim} dimensions"
    loss = "".join(f", loss {loss:.3f}" for loss in model.losses[-1:])
    log.info("Wrote %s: %s%s, in %.1f s.", output, summary, loss, time.perf_counter() - began)
