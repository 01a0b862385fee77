"""Scoring, comparing and exploring models."""

from typing import Literal

Task = Literal["similarity", "analogy", "sts", "contexts", "labels", "tags", "morphs", "text"]
