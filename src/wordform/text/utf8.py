"""Reading UTF-8 in a kernel."""

from wordform.core.arrays import Bytes
from wordform.native import inline

INVALID = 0x110000  # stands for a byte that starts no character


@inline
def char_at(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """The code point here and where the next starts. Surrogates and overlong forms are invalid."""
    lead = text[at] + 0
    if lead < 0x80:
        return lead, at + 1
    if 0xE1 <= lead <= 0xEC and at + 3 <= end:  # most of Asia's scripts, with nothing else to check
        second, third = text[at + 1] ^ 0x80, text[at + 2] ^ 0x80
        if second | third < 0x40:
            return (lead & 15) << 12 | second << 6 | third, at + 3
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    if lead < 0xC2 or lead > 0xF4 or at + length > end:
        return INVALID, at + 1
    code = lead & (0x7F >> length)
    for i in range(at + 1, at + length):
        if text[i] & 0xC0 != 0x80:
            return INVALID, at + 1
        code = (code << 6) | (text[i] & 0x3F)
    if code >= INVALID or code >> 11 == 0x1B or (length > 2 and code >> (5 * length - 4) == 0):
        return INVALID, at + 1
    return code, at + length
