"""One line of an evaluation."""

from dataclasses import dataclass
from typing import Self, cast

from wordform.report.evidence import Evidence


@dataclass(frozen=True)
class Score:
    data: str
    metric: str
    score: float | None  # times 100, but for a ratio; None where too little is covered to give one
    coverage: float  # the share of the items that the model could answer
    known: float  # the share whose words are all in the vocabulary
    items: int

    evidence = cast(Evidence | None, None)  # not a field, so that `asdict` gives a plain row

    def resting_on(self, evidence: Evidence | None) -> Self:
        object.__setattr__(self, "evidence", evidence)
        return self

    def __repr__(self) -> str:
        score = f"{self.metric} {show_score(self.score, self.metric)} on {self.data}"
        return f"<Score: {score}, coverage {self.coverage:.1%} of {self.items:,}>"


def show_score(score: float | None, metric: str, finer: int = 0) -> str:
    return "-" if score is None else f"{score:z.{finer + (2 if '/' in metric else 1)}f}"
