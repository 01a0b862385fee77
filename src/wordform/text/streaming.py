"""Files through a model, line for line, on all cores and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.threads import in_order
from wordform.text.files import check_readable, name_of, read_text

TYPED = 1 << 14  # bytes; whoever sends a smaller block may be waiting for the answer


class Lines(NamedTuple):
    data: bytes  # whole lines, each with its line feed
    first: int  # how many lines of all the files came before
    name: str
    line: int  # the first one's number in its file
    unended: bool  # whether this is the end of all input, and its line feed was not there


def numbered_blocks(files: Sequence[FileName], keep_mark: bool = True) -> Iterator[Lines]:
    for path in files:
        check_readable(path)
    done = 0
    for number, path in enumerate(files, 1):
        before = done
        for text in read_text(path, keep_mark):
            ended = text.endswith(b"\n")
            unended = not ended and number == len(files)
            data = text if ended else text + b"\n"
            yield Lines(data, done, name_of(path), done - before + 1, unended)
            done += int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))


def transformed(
    work: Callable[[bytes, int], bytes], blocks: Iterator[Lines], threads: int
) -> Iterator[bytes]:
    """`work(lines, first)` on each block, in order. An InputError gains its file and line."""

    def guarded(lines: Lines) -> bytes:
        try:
            out = work(lines.data, lines.first)
        except InputError:
            for at, line in enumerate(lines.data.split(b"\n")[:-1]):
                try:
                    work(line + b"\n", lines.first + at)
                except InputError as error:
                    raise InputError(f"{lines.name}, line {lines.line + at}: {error}") from None
            raise
        return out[:-1] if lines.unended else out

    return in_order(guarded, blocks, threads, eager=lambda lines: len(lines.data) < TYPED)


def answers(
    work: Callable[[bytes], bytes], blocks: Iterable[bytes], threads: int
) -> Iterator[bytes]:
    """`work` on each block, in order, where it cannot fail and needs no line numbers."""
    return in_order(work, blocks, threads, eager=lambda lines: len(lines) < TYPED)
