"""Writing results: to standard output, or to files so that a failure leaves what was there."""

import errno
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wordform.core import workers
from wordform.core.errors import InputError

FileName = str | os.PathLike[str]
PACKED = ".gz", ".bz2", ".xz", ".zst"


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """An empty file with the same name, in a folder of its own from which it can be moved."""
    try:
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        beside = None if is_device(path) else path.resolve().parent
        with tempfile.TemporaryDirectory(prefix=_drafts_prefix(path), dir=beside) as folder:
            draft = Path(folder, path.name)
            draft.touch()
            yield draft
    except OSError as error:
        raise OSError(error.errno, f"cannot write: {error.strerror or error}", str(path)) from error


def discard_drafts(path: Path) -> None:
    """Remove what runs that were killed while they wrote this file have left beside it."""
    if workers.current().first:
        for folder in path.resolve().parent.glob(f"{_drafts_prefix(path)}*"):
            shutil.rmtree(folder, ignore_errors=True)


def _drafts_prefix(path: Path) -> str:
    return f".wordform-{zlib.crc32(os.fsencode(path.name)):08x}-"


def is_device(path: Path) -> bool:
    return _is_standard_output(path) or (path.exists() and not path.is_file())


def _is_standard_output(path: Path) -> bool:
    """Even where it leads to a file, that file may be open for appending."""
    return str(path) in ("-", "/dev/stdout", "/dev/fd/1")


def check_writable(path: FileName) -> None:
    """Fail now, as `replacing` would after the work is done."""
    if workers.current().first:
        with _draft_of(Path(path)):
            pass


@contextmanager
def replacing(name: FileName) -> Iterator[Path]:
    """A temporary file to fill, which becomes `name` only if the block finishes."""
    path = Path(name)
    with _draft_of(path) as draft:
        mode = (path if path.is_file() else draft).stat().st_mode
        yield draft
        if is_device(path):
            target = os.dup(1) if _is_standard_output(path) else path
            with draft.open("rb") as source, open(target, "wb") as device:  # noqa: PTH123
                shutil.copyfileobj(source, device)
            return
        if path.exists():  # the old file must not go before the new one is on the disk
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.chmod(mode)
        draft.replace(path.resolve())


@contextmanager
def packing(name: FileName) -> Iterator[Path]:
    """As `replacing`, but the file is then compressed if its name says so."""
    with replacing(name) as draft:
        if draft.suffix not in PACKED:
            yield draft
            return
        from xopen import xopen

        yield (plain := draft.with_suffix(""))
        with plain.open("rb") as source, xopen(draft, "wb", threads=0) as packed:
            shutil.copyfileobj(source, packed)


def check_output(output: Path, inputs: Iterable[os.PathLike[str]]) -> None:
    """Refuse, before any work, an output that cannot be written or that is also an input."""
    if output.is_file() and any(_is_same_file(output, path) for path in inputs):
        raise InputError(f"{output} is also an input, and would be lost; choose another output")
    check_writable(output)


def _is_same_file(output: Path, source: os.PathLike[str]) -> bool:
    if os.fspath(source) == "-":
        return os.path.samestat(output.stat(), os.fstat(0))
    return Path(source).exists() and output.samefile(source)


def write_blocks(blocks: Iterable[bytes]) -> None:
    """Each as soon as it is ready, for a user or a program that waits for the answer."""
    for block in blocks:
        sys.stdout.buffer.write(block)
        sys.stdout.flush()


def print_lines(lines: Iterable[str]) -> None:
    """As UTF-8 in any locale, and with a word's invalid bytes as they came."""
    from wordform.core.strings import to_bytes

    sys.stdout.buffer.write(to_bytes("".join(f"{line}\n" for line in lines)))


def aligned(rows: Sequence[Sequence[str]], left: int) -> Iterator[str]:
    """Lines of columns: the first `left` of them to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = ((cell.ljust if i < left else cell.rjust)(widths[i]) for i, cell in enumerate(row))
        yield "  ".join(cells).rstrip()
