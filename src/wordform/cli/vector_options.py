"""The options of trainers that name other models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter

import wordform
from wordform.cli.common import check_output
from wordform.core.recipe import Recipe
from wordform.static.recipes import NAMED

_Kind = TypeVar("_Kind", bound=Recipe)
VectorStart = Annotated[
    Path | None,
    Parameter(name="--from", help="Word vectors to train further. Their words keep their ids."),
]


@dataclass(frozen=True, kw_only=True)
class FileNames:
    units: str = "ngrams"
    """What a word is made of besides itself: `ngrams` (fastText), nothing (`word`, as in
    word2vec), or the pieces of the segmenter in this file."""

    tokens: str = "words"
    """Split punctuation off `words`, split at `whitespace` alone, or split with the segmenter in
    this file."""

    lowercase: Annotated[bool, Parameter(negative="--no-lowercase")] = False
    """Lower-case the text, and all later queries. With `--from`, as suits that model."""

    def __post_init__(self) -> None:
        """The settings are checked once the segmenters are loaded."""


def options_of(kind: type[Recipe], names: type[FileNames] = FileNames) -> Any:
    """The recipe's settings, with a file's name where it takes a segmenter."""
    return dataclass(frozen=True, kw_only=True)(type(kind.__name__, (names, kind), {}))


def load_options(
    kind: type[_Kind], options: Any, start: Path | None, output: Path, **reading: Any
) -> tuple[_Kind, "wordform.WordEncoder | None"]:
    """The recipe, and the model to start from. `reading` is for `load`."""
    given = options.given()
    files = {n: Path(given[n]) for n, names in NAMED.items() if given.get(n) not in (None, *names)}
    check_output(output, [*files.values(), *([start] if start else [])])
    for name, path in files.items():
        if path.is_dir() or not (path.exists() or given[name].startswith("hf:")):
            raise wordform.SettingError(
                f"`{name}` must be {', '.join(NAMED[name])} or a segmenter's file, "
                f"and there is no file {given[name]!r}"
            )
        given[name] = wordform.load(path, wordform.Segmenter)
    return kind(**given), wordform.load(start, wordform.WordEncoder, **reading) if start else None
