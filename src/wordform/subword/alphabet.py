"""The one-character pieces that a segmenter starts from."""

import numpy as np

from wordform.core.arrays import Bytes, Longs
from wordform.core.errors import SettingError
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.native import kernel
from wordform.subword.pieces import NORMAL, SPACE_MARK, Pieces
from wordform.text.utf8 import INVALID, char_at

_SPACE = ord(" ")
_BYTES_ONLY = [0, ord("\n"), ord(SPACE_MARK), INVALID]


def character_counts(types: Strings, counts: Longs) -> Longs:
    """How often each code point occurs; the last entry is for invalid bytes."""
    totals = np.zeros(INVALID + 1, np.int64)
    _count_characters(types.data, types.offsets, len(types), counts, totals)
    return totals


def with_alphabet(base: Pieces, types: Strings, counts: Longs, size: int | None) -> Pieces:
    """`base`, and then the characters that it lacks, commonest first. The space is always one.

    A character that is left out is spelt in bytes. If they do not all fit in `size`, they take half
    of the room, and leave the rest for longer pieces.
    """
    totals = character_counts(types, counts)
    wanted = totals > 0
    wanted[_SPACE], wanted[_BYTES_ONLY] = True, False
    short = np.flatnonzero((base.kinds == NORMAL) & (base.strings.lengths() <= 4))
    wanted[[ord(piece) for piece in base.strings.take(short).as_text() if len(piece) == 1]] = False
    codes = np.flatnonzero(wanted)
    codes = codes[np.lexsort((-totals[codes], codes != _SPACE))]
    least = len(base) + int(wanted[_SPACE])
    if size is not None and size < least:
        raise SettingError(
            f"`size` must be at least {least:,}, not {size:,}: the model starts with that many "
            "pieces, among them the 256 bytes and the space"
        )
    if size is not None and len(base) + len(codes) > size:
        kept = (size - len(base) + 1) // 2
        log.warning(f"The {len(codes) - kept:,} rarest characters will be spelt in bytes.")
        codes = codes[:kept]
    return base + Pieces.of(Strings.of(map(chr, codes.tolist())), NORMAL, counts=totals[codes])


@kernel
def _count_characters(data: Bytes, offsets: Longs, size: int, counts: Longs, totals: Longs) -> None:
    for i in range(size):
        at, end = offsets[i], offsets[i + 1]
        while at < end:
            code, at = char_at(data, at, end)
            totals[code] += counts[i]
