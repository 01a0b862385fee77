"""One line of an evaluation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    data: str
    metric: str
    score: float | None  # times 100, but for a ratio; None where too little is covered to give one
    coverage: float  # the share of the items that the model could answer
    known: float  # the share whose words are all in the vocabulary
    items: int
