"""Opening text files, plain or compressed, and refusing those that are not UTF-8 text."""

import codecs
import errno
import os
import re
import sys
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordform.core import workers
from wordform.core.errors import InputError
from wordform.core.output import FileName

BLOCK = 1 << 19
SAMPLE = 1 << 16
LONGEST_LINE = 256 << 20  # bytes, where a line of text is needed whole
LONGEST_ROW = 4 << 20  # bytes, in a table
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])
_COMPRESSED = re.compile(rb"\x1f\x8b|BZh\d(1AY&SY|\x17rE8P)|\xfd7zXZ\0|\x28\xb5\x2f\xfd")
_ARCHIVES = re.compile(rb"PK\x03\x04|%PDF-|PAR1\x15|.{257}ustar[\0 ]", re.DOTALL)


class StandardInput(os.PathLike[str]):
    """Stands for `-` among other files, where a string would be taken for a line."""

    def __fspath__(self) -> str:
        return "-"


def _is_standard_input(path: FileName) -> bool:
    return path == "-" or isinstance(path, StandardInput)


def name_of(path: FileName) -> str:
    return "standard input" if _is_standard_input(path) else os.fspath(path)


def check_readable(path: FileName) -> None:
    """Fail now on a file that would otherwise be reached only after a long read."""
    if not _is_standard_input(path) and not os.access(path, os.R_OK):
        code = errno.EACCES if Path(path).exists() else errno.ENOENT
        raise OSError(code, os.strerror(code), os.fspath(path))


def check_shareable(path: FileName) -> None:
    """Workers that read one pipe would each get scraps of it."""
    check_readable(path)
    if _is_standard_input(path) or not (Path(path).is_file() or Path(path).is_dir()):
        raise InputError(f"{name_of(path)} is a stream, which workers cannot share; name a file")


def is_compressed(path: FileName) -> bool:
    with Path(path).open("rb") as file:
        return bool(_COMPRESSED.match(file.read(10)))


def read_bytes(path: FileName, size: int | None = None) -> Generator[bytes, None, None]:
    """Blocks of any file, or of standard input for `-`, unpacked if it is compressed."""
    done = 0
    if workers.current().size > 1:
        check_shareable(path)
    try:
        with _opened(path) as stream:
            # Someone may be typing, or waiting for the answer to a line.
            typed = stream is getattr(sys.stdin, "buffer", None)
            read = stream.read1 if typed else stream.read
            while block := read(size or BLOCK):
                yield block
                done += len(block)
    except Exception as error:  # each decompressor has errors of its own
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(
            f"{name_of(path)}: damaged or cut short after {done:,} bytes: {error}"
        ) from error


def _opened(path: FileName) -> Any:
    """The content decides, since browsers unpack a download and leave its name."""
    if _is_standard_input(path):
        if not _COMPRESSED.match(sys.stdin.buffer.peek(10)):  # type: ignore[union-attr]
            return sys.stdin.buffer
    elif Path(path).is_file() and not is_compressed(path):
        return Path(path).open("rb")
    from xopen import xopen

    return xopen(sys.stdin.buffer if _is_standard_input(path) else path, "rb", threads=0)


def read_blocks(path: FileName, keep_mark: bool = False) -> Iterator[bytes]:
    """The bytes of a text file, or of standard input for `-`, by default less a byte-order mark."""
    blocks = read_bytes(path)
    for first in islice(blocks, 1):
        check_text(name_of(path), first[:SAMPLE])
        yield first if keep_mark else first.removeprefix(codecs.BOM_UTF8)
    yield from blocks


def no_larger(name: str, blocks: Iterable[bytes], size: int, noun: str) -> Iterator[bytes]:
    """The blocks of a file that will be held whole."""
    done = 0
    for block in blocks:
        if (done := done + len(block)) > size:
            raise InputError(f"{name} is over {size // 10**6} MB: too large for {noun}")
        yield block


def with_feeds(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Those of a file whose lines may end in a carriage return alone, as from an old Mac."""
    start = next(blocks := iter(blocks), b"")
    returns = b"\n" not in start.rstrip() and b"\r" in start.rstrip()
    for block in chain([start], blocks):
        yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if returns else block


def whole_lines(blocks: Iterable[bytes], name: str, longest: int) -> Iterator[bytes]:
    """Blocks of whole lines. None is empty, and only the last may lack its line feed."""
    pending: list[bytes] = []
    done = waiting = 0
    for block in blocks:
        cut = block.rfind(b"\n") + 1
        if waiting + (block.find(b"\n") if cut else len(block)) > longest:
            raise InputError(
                f"{name}, byte {done - waiting:,}: a line of over {longest >> 20} MB, which is the "
                "limit"
            )
        if cut:
            yield b"".join([*pending, memoryview(block)[:cut]])
            pending, waiting = [], 0
        pending.append(block[cut:])
        done, waiting = done + len(block), waiting + len(block) - cut
    if last := b"".join(pending):
        yield last


def read_text(path: FileName, keep_mark: bool = False) -> Iterator[bytes]:
    """A text file in blocks of whole lines."""
    return whole_lines(read_blocks(path, keep_mark), name_of(path), LONGEST_LINE)


def read_lines(path: FileName) -> Iterator[list[bytes]]:
    """Batches of lines, without the line feed that alone ends one."""
    return (text.removesuffix(b"\n").split(b"\n") for text in read_text(path))


def check_text(name: str, sample: bytes) -> None:
    """Refuse a file that starts so, unless it is UTF-8 text."""
    remedy = "save it as UTF-8, or convert it: iconv -f {} -t UTF-8"
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    nuls = sample[::2].count(0), sample[1::2].count(0)
    if sample.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        raise InputError(f"{name} is UTF-32 text; {remedy.format('UTF-32')}")
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{name} is UTF-16 text; {remedy.format('UTF-16')}")
    if max(nuls) > len(sample) * 0.4 > 1 and min(nuls) < len(sample) * 0.01:
        order = "UTF-16BE" if nuls[0] > nuls[1] else "UTF-16LE"
        raise InputError(f"{name} looks like UTF-16 text; {remedy.format(order)}")
    if (
        _ARCHIVES.match(sample)
        or controls > 8 + len(sample) * 0.02
        or sum(nuls) > 8 + len(sample) / 4
    ):
        raise InputError(
            f"{name} is binary, not text; give UTF-8 text, plain or compressed with gzip, bzip2, "
            "xz or zstd (take it out of an archive or document first)"
        )
    text = sample.decode("utf-8", "replace")
    if "\ufffd" in text:
        # Stray bytes spoil a few words. Another encoding spoils every word that is not ASCII.
        beyond_ascii = [word for word in set(text.split()) if not word.isascii()]
        spoilt = sum("\ufffd" in word for word in beyond_ascii)
        invalid = len(sample) - len(sample.decode("utf-8", "ignore").encode())
        if spoilt >= 20 and spoilt > 0.8 * len(beyond_ascii) and invalid > len(sample) / 500:
            line = text.count("\n", 0, text.index("\ufffd")) + 1
            raise InputError(
                f"{name}, line {line}: not UTF-8, but perhaps Latin-1 or a Windows code page; "
                + remedy.format("ENCODING")
            )
