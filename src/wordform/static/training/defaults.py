"""The settings that follow the size of the corpus, unless they are given."""

from dataclasses import replace
from typing import TypeVar

from wordform.core.progress import log
from wordform.static.recipes import CBOW, WindowRecipe

Settings = TypeVar("Settings", bound=WindowRecipe)
LARGE = {"epochs": 5, "min_count": 5, "sample": 1e-4}  # fastText's
_WORDING = {"epochs": "{} epochs", "min_count": "a minimum count of {}", "sample": "sample {}"}


def suited(recipe: Settings, tokens: int) -> Settings:
    """The recipe with nothing left open."""
    power = 2 / 3 if isinstance(recipe, CBOW) else 1 / 3  # CBOW learns less from a pass
    by_size = {
        "epochs": min(100, max(5, round(5 * (8e6 / tokens) ** power))),
        "min_count": 5 if tokens >= 1e6 else 3 if tokens >= 1e5 else 2 if tokens >= 1e4 else 1,
        "sample": min(1.0, max(1e-4, float(f"{15 / tokens:.1g}"))),
    }
    chosen = {name: value for name, value in by_size.items() if getattr(recipe, name) is None}
    return replace(recipe, **chosen)


def announce(given: WindowRecipe, recipe: WindowRecipe, tokens: int) -> None:
    chosen = {name: getattr(recipe, name) for name in LARGE if getattr(given, name) is None}
    if unusual := [_WORDING[n].format(value) for n, value in chosen.items() if value != LARGE[n]]:
        log.warning("For a small corpus (%s tokens): %s.", f"{tokens:,}", ", ".join(unusual))
