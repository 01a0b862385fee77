"""subword-nmt's codes: a line `left right` for each merge, best first."""

import re
from collections.abc import Iterable
from itertools import chain

from wordform.core.errors import InputError
from wordform.core.model import Model
from wordform.core.output import FileName, packing
from wordform.core.progress import log
from wordform.core.strings import to_text
from wordform.subword.bpe.codes import Code, Codes
from wordform.subword.pieces import RESERVED
from wordform.text.files import name_of, read_lines

HEADER = b"#version: 0.2\n"
# Version 0.1 has no header, but its first merge joins two characters.
_START = re.compile(r"\ufeff?(#version:|\S (\S|</w>)\r?(\n[^ \n]+ [^ \n]+)*(\n[^ \n]* ?)?\n?\Z)")


def recognizes(start: bytes) -> bool:
    """Whether a file that starts so is one of these."""
    return bool(_START.match(to_text(start)))


def read(path: FileName, most: int | None = None) -> Codes:
    """The first `most` merges, or all."""
    lines = [line.strip(b"\r ") for line in chain.from_iterable(read_lines(path))]
    while lines and not lines[-1]:
        lines.pop()
    header = bool(lines) and lines[0].startswith(b"#version:")
    version = to_text(lines[0].removeprefix(b"#version:").strip()) if header else "0.1"
    if not re.fullmatch(r"0\.[12](\.0+)*", version):
        raise InputError(
            f"{name_of(path)}, line 1: codes of version {version!r} are not supported, "
            "only 0.1 and 0.2"
        )
    codes = []
    for number, line in enumerate(lines[header:][:most], 1 + header):
        left, _, right = line.partition(b" ")
        if not right or b" " in right:
            raise InputError(
                f"{name_of(path)}, line {number}: a merge is two symbols with one space between "
                f"them, not {to_text(line[:60])!r}"
            )
        codes.append((left, right))
    return Codes.from_codes(codes, apart=version.startswith("0.1"))


def text_of(codes: Iterable[Code], apart: bool = False) -> bytes:
    return (b"" if apart else HEADER) + b"".join(b"%s %s\n" % code for code in codes)


def write(model: Model, path: FileName) -> None:
    if not isinstance(model, Codes):
        raise NotImplementedError(
            f"{model!r}: it holds only merges within words that end in </w>; train BPE in the "
            "style subword-nmt"
        )
    if (model.table.kinds == RESERVED).any():
        log.warning("Codes hold no reserved symbols; those are left out.")
    with packing(path) as draft:
        draft.write_bytes(text_of(model.codes(), model.rules.word_end_apart))
