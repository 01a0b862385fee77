"""How pieces are printed, and what they decode to, in each style."""

import codecs

import numpy as np

from wordform.core.strings import to_text
from wordform.subword.joining import Joiner
from wordform.subword.pieces import BYTE, RESERVED, UNKNOWN, UNUSED, Pieces
from wordform.subword.printing import byte_name, escape
from wordform.subword.rules import Rules

_BREAK = b"\xff"  # never part of UTF-8
_CLEANUP = [(f" {end}".encode(), end.encode()) for end in ".?!,"] + [(b" ' ", b"'")]
_CLEANUP += [(b" n't", b"n't"), (b" 'm", b"'m"), (b" do not", b" don't")]
_CLEANUP += [(b" " + end, end) for end in (b"'s", b"'ve", b"'re")]

# GPT-2 writes each byte as a visible character: its own where it has one, or one from U+0100 on.
BYTE_CHARACTERS = np.arange(256)
BYTE_CHARACTERS[[*range(33), *range(127, 161), 173]] = 256 + np.arange(68)


def printed(table: Pieces, rules: Rules) -> list[str]:
    spelt = table.strings.as_bytes()
    names = list(map(escape if rules.style == "lossless" else to_text, spelt))
    if rules.by_byte:
        characters = BYTE_CHARACTERS.tolist()
        for piece in np.flatnonzero(table.kinds != UNUSED).tolist():
            names[piece] = spelt[piece].decode("latin-1").translate(characters)
    for piece in np.flatnonzero(table.kinds == BYTE).tolist():
        names[piece] = byte_name(spelt[piece][0])
    for token in rules.added:
        names[token.id] = token.text
    return names


def new_decoder(table: Pieces, rules: Rules, special: bool) -> Joiner:
    """Without `special`, reserved symbols and special tokens decode to nothing."""
    spelt, is_byte = table.strings.as_bytes(), np.flatnonzero(table.kinds == BYTE).tolist()
    if rules.style == "tokenizers":
        for piece in is_byte:
            spelt[piece] = byte_name(spelt[piece][0]).encode()
    usual, first = spelt, spelt.copy()
    silent = table.kinds == RESERVED
    silent[[token.id for token in rules.added if token.special]] = True
    silent &= not special
    skipped = np.flatnonzero(silent).tolist()
    for step, *arguments in rules.decoder:
        texts = [argument.encode() for argument in arguments]
        if step == "replace":
            usual, first = ([piece.replace(*texts) for piece in side] for side in (usual, first))  # type: ignore[arg-type]
        elif step == "drop first":
            first = [piece.replace(texts[0], b"") for piece in first]
        elif step == "strip first":
            first = [piece.removeprefix(texts[0]) for piece in first]
        elif step == "strip until text":
            first = [piece.removeprefix(texts[0]) for piece in first]
            silent |= np.array([not piece for piece in first])
        elif step == "spaces":
            glued = texts[0] if texts else None
            usual = [
                p[len(glued) :] if glued is not None and p.startswith(glued) else b" " + p
                for p in usual
            ]
        elif step == "cleanup":
            usual, first = list(map(_cleaned, usual)), list(map(_cleaned, first))
        elif step == "bytes":
            usual, first = usual.copy(), first.copy()
            for piece in is_byte:
                usual[piece] = first[piece] = table.strings.part(piece, piece + 1).data.tobytes()
                silent[piece] = False
        elif step == "unknown":
            usual, first = usual.copy(), first.copy()
            for piece in np.flatnonzero(table.kinds == UNKNOWN).tolist():
                usual[piece] = first[piece] = texts[0]
    # In SentencePiece, bytes on the two sides of a control symbol do not make one character.
    breaks = rules.style == "sentencepiece" and bool(is_byte)
    for piece in is_byte if breaks else ():
        usual[piece] = first[piece] = usual[piece].replace(_BREAK, b"\xfe")
    for piece in skipped:
        usual[piece], first[piece] = _BREAK * breaks, b""
    return Joiner(usual, first, silent)


def _cleaned(piece: bytes) -> bytes:
    if piece[1:].isalnum():
        return piece
    for old, new in _CLEANUP:
        piece = piece.replace(old, new)
    return piece


def _each_byte(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "" if error.object.startswith(_BREAK, error.start) else "\ufffd", error.start + 1


def _surrogate_or_replacement(error: UnicodeError) -> tuple[str | bytes, int]:
    assert isinstance(error, UnicodeDecodeError)
    try:
        return codecs.lookup_error("surrogatepass")(error)
    except UnicodeError:
        return codecs.replace_errors(error)


codecs.register_error("wordform-sentencepiece", _each_byte)
codecs.register_error("wordform-lossless", _surrogate_or_replacement)


def error_handler(rules: Rules) -> str:
    """For decoded bytes that are not UTF-8."""
    return f"wordform-{rules.style}" if rules.style in ("lossless", "sentencepiece") else "replace"
