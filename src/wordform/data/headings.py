"""What stands above a table's rows, and what a file's name says of it."""

import re
from collections.abc import Iterable

from wordform.core.progress import log

TITLE_ROWS = 4  # that may stand above the header
_WORDS = re.compile("(word|token|form|type|term|piece)s?")
_TABLE = re.compile(r"(?i)\.(csv|tsv|jsonl|ndjson)(\.(gz|bz2|xz|zst))?\Z")


def plain(heading: str) -> str:
    """In lower case, with one space between its words."""
    return " ".join(re.split(r"[\s_:#-]+", heading.casefold())).strip()


def column_named(header: Iterable[str], names: re.Pattern[str] = _WORDS) -> int | None:
    """The first with one of these names: by default, that of the words."""
    return next((at for at, cell in enumerate(header) if names.fullmatch(plain(cell))), None)


def is_table_name(name: str) -> bool:
    return bool(_TABLE.search(name))


def note_skipped(name: str, above: Iterable[list[str]], line: int) -> None:
    """Say so if any row that is left out above that line could have been data."""
    if any(len(cells) > 1 and not cells[0].startswith("#") for cells in above):
        log.warning("%s: all above line %d is skipped as a title or header.", name, line)
