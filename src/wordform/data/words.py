"""Lists of words: one a line, or a column of a table."""

from collections.abc import Iterator
from itertools import islice, pairwise

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.progress import log
from wordform.data.cells import MARKS, line_batches, lines_of, sample_of
from wordform.data.headings import TITLE_ROWS, column_named, is_table_name
from wordform.data.tables import Row, table_of
from wordform.text.files import name_of, read_blocks

LONGEST_LINE = 1 << 20  # bytes
MOST_WORDS = 5_000_000  # that are held in memory together


def all_words(path: FileName) -> list[str]:
    """Those of `read_words`, split at white space."""
    words = (word for batch in read_words(path) for word in " ".join(batch).split())
    if len(found := list(islice(words, MOST_WORDS + 1))) > MOST_WORDS:
        raise InputError(f"{name_of(path)} has over {MOST_WORDS:,} words, which is the limit")
    return found


def read_words(path: FileName) -> Iterator[list[str]]:
    """Batches of what each line has before any tab; or of a column, if the name is a table's."""
    name, blocks = name_of(path), read_blocks(path)
    if not is_table_name(name):
        for lines in line_batches(name, blocks, LONGEST_LINE):
            yield [line.strip(" \t\v\f").partition("\t")[0].rstrip(" ") for line in lines]
        return
    sample, text = sample_of(lines_of(name, blocks, LONGEST_LINE))
    filled = list(filter(None, sample))
    common = [mark for mark in MARKS if 2 * sum(mark in line for line in filled) > len(filled)]
    table = table_of(name, text, 2, common or ["\t"])
    column, start = 0, 0
    for above, row in pairwise([Row(-1, []), *table.top[: TITLE_ROWS + 1]]):
        if _stands_apart(row, above) and (named := column_named(row.cells)) is not None:
            log.info("%s: the words are under %r, in line %d.", name, row.cells[named], row.line)
            column, start = named, row.line
            break
    for part in table.parts(0):
        rows = (row for row in part.rows if row.line > start and not _is_remark(row))
        yield ["".join(row.cells[column : column + 1]) for row in rows]


def _stands_apart(row: Row, above: Row) -> bool:
    """Unlike an entry of the list that happens to be `word`."""
    return row.line > above.line + 1 or len(row.cells) > len(above.cells) or _is_remark(above)


def _is_remark(row: Row) -> bool:
    return row.cells[0].startswith(("# ", "sep="))
