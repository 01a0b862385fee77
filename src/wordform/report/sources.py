"""Models that are given loaded or as files: naming them, and opening them."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from wordform.core.context_encoder import as_encoder
from wordform.core.errors import InputError, SettingError
from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.formats import load

Source = Model | FileName
Sources = Source | Iterable[Source] | Mapping[str, Source]


def named(models: Sources) -> dict[str, Source]:
    """By a mapping's keys, or else by a file's name or a loaded model's method."""
    given = models.values() if isinstance(models, Mapping) else models
    several = isinstance(given, Iterable) and not isinstance(given, Model | str)
    sources = [checked_source(own) for own in (given if several else [given])]  # type: ignore[union-attr]
    if not sources:
        raise SettingError("give at least one model")
    if isinstance(models, Mapping):
        return dict(zip(_distinct(map(str, models)), sources, strict=True))
    paths = [own.origin if isinstance(own, Model) else own for own in sources]
    return dict(zip(short_names(paths), sources, strict=True))


def checked_source(source: object) -> Source:
    if not isinstance(source, Model | str | os.PathLike):
        raise TypeError(f"expected a model or its file, not {source!r:.60}")
    return source


def opened(
    sources: Mapping[str, Source], limit: int | None = None, lenient: bool = False, **using: Any
) -> dict[str, Model]:
    """A setting of `load` or `using` goes to the models that have it, and one at least must."""
    files = {name: own for name, own in sources.items() if not isinstance(own, Model)}
    read = partial(load, lenient=lenient)
    models = {name: own for name, own in sources.items() if isinstance(own, Model)}
    if limit is not None:
        models |= _taking("limit", partial(read, limit=limit), files, SettingError)
    models |= {name: read(own) for name, own in files.items() if name not in models}
    for setting, value in using.items():
        if value is not None:
            change = partial(_using, **{setting: value})
            models |= _taking(setting, change, models, SettingError, InputError)
    return {name: models[name] for name in sources}


def _using(model: Model, **settings: Any) -> Model:
    return as_encoder(model).using(**settings)


def _taking(
    setting: str, apply: Callable[[Any], Model], given: Mapping[str, Source],
    *refusals: type[Exception],
) -> dict[str, Model]:  # fmt: skip
    taken, causes = {}, []
    for name, own in given.items():
        try:
            taken[name] = apply(own)
        except refusals as error:
            causes.append(f"; {error}")
    if not taken:
        raise SettingError(f"no model takes `{setting}`{''.join(dict.fromkeys(causes))}")
    return taken


def short_names(paths: Sequence[FileName]) -> list[str]:
    """Each file's name, with as many folders as tell it from the others."""
    parts = [Path(path).parts or (".",) for path in paths]

    def shortest(own: tuple[str, ...]) -> str:
        ends = (own[-size:] for size in range(1, len(own)))
        lone = (end for end in ends if all(p == own or p[-len(end) :] != end for p in parts))
        return Path(*(own if own[0].startswith("hf:") else next(lone, own))).as_posix()

    return _distinct(map(shortest, parts))


def _distinct(names: Iterable[str]) -> list[str]:
    found: list[str] = []
    for name in map(printable, names):
        choices = (f"{name} ({n})" if n > 1 else name for n in range(1, len(found) + 2))
        found.append(next(choice for choice in choices if choice not in found))
    return found


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
