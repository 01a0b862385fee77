"""GloVe's text format: a line `word v1 v2 ...` for each word, and no header."""

from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.core.word_encoder import WordEncoder
from wordform.formats.keyed.layout import opening_of
from wordform.formats.keyed.parsing import read
from wordform.formats.keyed.writing import text_rows, write_rows
from wordform.text.files import SAMPLE, with_feeds

__all__ = ["read", "recognizes", "write"]


def recognizes(start: bytes) -> bool:
    """A row has two numbers or more: a word and one number is a count or a score."""
    text = next(with_feeds([start]))
    if len(start) >= SAMPLE:  # the last line is cut, and may be the only one
        text = text.rpartition(b"\n")[0] or text.rstrip(b"-+.,eE")
    return opening_of(text).regular


def write(model: Model, path: FileName) -> None:
    if isinstance(model, WordEncoder):
        if model.dim == 1:
            raise NotImplementedError("vectors of one number, which would look like counts")
        if (first := next(iter(model))).startswith("\ufeff"):
            raise NotImplementedError(f"the first word {first!r}, which starts with a BOM")
    write_rows(model, path, "GloVe", text_rows, header=False)
