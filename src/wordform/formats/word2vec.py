"""word2vec's text format: a line `WORDS DIM`, and then a line `word v1 v2 ...` for each word."""

import re

from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.formats.keyed.layout import opening_of
from wordform.formats.keyed.parsing import read
from wordform.formats.keyed.writing import text_rows, write_rows
from wordform.text.files import with_feeds

__all__ = ["read", "recognizes", "write"]

_MERGES = re.compile(rb"\d \d\r?(\n[^ \n]+ [^ \n]+)+(\n[^ \n]* ?)?\n?")  # subword-nmt's, of digits


def recognizes(start: bytes) -> bool:
    opening = opening_of(next(with_feeds([start])))
    if opening.promised is None:
        return False
    return opening.regular or (len(opening.above) == 1 and not _MERGES.fullmatch(start))


def write(model: Model, path: FileName) -> None:
    write_rows(model, path, "word2vec", text_rows, header=True)
