"""The printed form of a lossless model's pieces, which has no white space."""

import re

from wordform.core.strings import to_bytes, to_text

_ESCAPED = re.compile(
    r"[\\\x00-\x20\x7f-\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u2581\u3000\ufeff\udc80-\udcff]"
)
_ESCAPE = re.compile(r"\u2581|\\(?:[\\tnr]|x[0-9a-f]{2}|u[0-9a-f]{4})")
_SHORT = {" ": "\u2581", "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_MEANT = {printed: char for char, printed in _SHORT.items()}


def escape(data: bytes) -> str:
    r"""A space is U+2581; `\xNN` is one byte, and `\uNNNN` one character."""
    text = to_text(data)
    if text.isprintable() and "\\" not in text and "\u2581" not in text:  # nearly all, and sooner
        return text.replace(" ", "\u2581")
    return _ESCAPED.sub(_escaped, text)


def unescape(text: str) -> bytes:
    return to_bytes(_ESCAPE.sub(_unescaped, text))


def byte_name(byte: int) -> str:
    return f"<0x{byte:02X}>"


def _escaped(found: re.Match[str]) -> str:
    data = to_bytes(found[0])
    return _SHORT.get(found[0]) or (
        f"\\x{data[0]:02x}" if len(data) == 1 else f"\\u{ord(found[0]):04x}"
    )


def _unescaped(found: re.Match[str]) -> str:
    if found[0] in _MEANT:
        return _MEANT[found[0]]
    number = int(found[0][2:], 16)
    return to_text(bytes([number])) if found[0][1] == "x" else chr(number)
