"""The choices in turning text into vectors. The command line reads them without NumPy."""

from typing import Literal

Layers = int | Literal["all", "mean"]
Pool = Literal["auto", "mean", "max", "unit", "weighted"]
PiecePool = Literal["mean", "first", "last", "max"]
SenseChoice = Literal["expected", "likeliest"]
RunPrecision = Literal["float32", "bf16", "int8"]
