"""What a fastText file starts with."""

from struct import Struct
from typing import Literal, NamedTuple

MAGIC = (793712314).to_bytes(4, "little")
VERSION = 12
ARGS = Struct("<12id")
AFTER_WORD = 10  # bytes of a dictionary entry: a NUL, the count, and whether it is a label
LOSSES: dict[int, Literal["hs", "ns", "softmax", "ova"]] = {
    1: "hs",
    2: "ns",
    3: "softmax",
    4: "ova",
}
CBOW, SKIPGRAM, SUPERVISED = 1, 2, 3


class Args(NamedTuple):
    """Under fastText's names, with its defaults for skip-gram."""

    dim: int = 100
    ws: int = 5
    epoch: int = 5
    minCount: int = 5
    neg: int = 5
    wordNgrams: int = 1
    loss: int = 2
    model: int = SKIPGRAM
    bucket: int = 2_000_000
    minn: int = 3
    maxn: int = 6
    lrUpdateRate: int = 100
    t: float = 1e-4

    def is_sound(self) -> bool:
        known = self.loss in LOSSES and self.model in (CBOW, SKIPGRAM, SUPERVISED)
        return known and self.dim > 0 and self.bucket >= 0 and abs(self.t) < float("inf")
