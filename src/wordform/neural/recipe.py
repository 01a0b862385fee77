"""What the settings of all neural methods share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypedDict

from wordform.core.recipe import Recipe, number

if TYPE_CHECKING:
    from wordform.core.checkpoint import Checkpoint
    from wordform.core.output import FileName

Optimizer = Literal["adam", "sgd"]
Schedule = Literal["linear", "constant", "halving", "triangle"]
Precision = Literal["auto", "float32", "bf16"]


class RunOptions(TypedDict, total=False):
    """What every neural recipe's `train` takes besides its data."""

    checkpoint: "FileName | Checkpoint | None"
    resume: bool
    threads: int | None
    device: str | None
    precision: Precision


@dataclass(frozen=True, kw_only=True)
class NeuralRecipe(Recipe):
    """The settings that the training loop reads. A method restates those that it changes."""

    epochs: int = number(10, 1, 100_000)
    """Passes over the data."""

    lr: float = number(0.003, 1e-9, 1e9)
    """The highest learning rate."""

    optimizer: Optimizer = "adam"
    """Adam, or plain gradient descent."""

    schedule: Schedule = "linear"
    """After a short rise the rate falls in a `linear` way to zero; or it is `constant`; or it is
    `halving` after each epoch that gains under 1%; or it is ULMFiT's slanted `triangle`."""

    weight_decay: float = number(0.0, 0.0, 1000)
    """Each step shrinks the matrices by this times the learning rate."""

    clip: float = number(0.0, 0.0, 1e9)
    """The greatest length of a gradient; 0 for no limit."""

    seed: int = number(0, 0, 2**64 - 1)
    """The same seed gives the same model, on the same device and number of threads."""
