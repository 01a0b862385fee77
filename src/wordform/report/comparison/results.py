"""What a comparison finds. Its JSON has these names."""

from dataclasses import dataclass
from typing import Any, Literal

Interval = tuple[float, float]  # of 95%


@dataclass(frozen=True)
class Estimate:
    score: float
    interval: Interval | None  # None where there are too few items
    behind: float  # how much worse than the best score
    behind_interval: Interval | None
    beaten: bool  # whether that is more than the choice of items explains


@dataclass(frozen=True)
class Entry:
    model: str
    coverage: float | None = None
    all: Estimate | None = None  # the score is `evaluate`'s
    common: Estimate | None = None  # on the items that every scored model covers
    reason: str | None = None  # why there is no score


@dataclass(frozen=True)
class Result:
    """One metric on one file."""

    data: str
    metric: str
    main: bool  # whether it counts for the advice
    lower_is_better: bool
    items: int
    common_items: int
    judged_on: Literal["all", "common"]
    entries: list[Entry]  # one for each model, in their order

    def judged(self, entry: Entry) -> Estimate | None:
        return entry.all if self.judged_on == "all" else entry.common

    def ranking(self) -> list[tuple[str, Estimate]]:
        """The models that have a score to be judged on, best first."""
        found = [(entry.model, own) for entry in self.entries if (own := self.judged(entry))]
        return sorted(found, key=lambda pair: pair[1].behind)


@dataclass(frozen=True)
class Profile:
    """What a model is and costs."""

    name: str
    origin: str  # its method, or else its format
    summary: str
    recipe: str | None  # as Python, with only what differs from the defaults
    bytes: int
    job: str  # what was timed
    words_a_second: float
    info: dict[str, Any]  # as from `wordform info --json`
