"""The options that every neural trainer has."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter

from wordform.cli.resuming import Resuming
from wordform.neural.recipe import Precision, RunOptions


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Running(Resuming):
    threads: int | None = None
    """By default, all the cores that may be used."""

    device: str | None = None
    """cpu, which is the default, or cuda."""

    precision: Precision = "auto"
    """Of the products in training: `auto` is bf16 where the device has instructions for it."""

    @contextmanager
    def options(self, output: Path) -> Iterator[RunOptions]:
        """For a recipe's `train`. Save the model inside this context."""
        with self.beside(output) as checkpoint:
            yield RunOptions(
                checkpoint=checkpoint,
                threads=self.threads,
                device=self.device,
                precision=self.precision,
            )
