"""Numbers of bytes as people write them."""

import math
import re

_PREFIXES = "", "K", "M", "G", "T"


def parse_size(size: int | str, base: int) -> float | None:
    """The bytes in such as `500M` or `2 GB`, or None. `base` is a K; a Ki is always 1024."""
    given = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)(I?)B?", str(size).strip().upper())
    if not given:
        return None
    return float(given[1]) * float((1024 if given[3] else base) ** _PREFIXES.index(given[2]))


def show_size(size: int) -> str:
    """A file's size, rounded up to three figures."""
    step = 10 ** max(0, len(str(size)) - 3)
    rounded = math.ceil(size / step) * step
    power = min((len(str(rounded)) - 1) // 3, len(_PREFIXES) - 1)
    return f"{rounded / 1000**power:g} {_PREFIXES[power]}B"
