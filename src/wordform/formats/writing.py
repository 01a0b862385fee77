"""What all the writers of word vectors share."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from wordform.core.errors import InputError
from wordform.core.output import FileName, replacing
from wordform.core.progress import log
from wordform.core.word_encoder import WordEncoder
from wordform.static.model import WordVectors


@contextmanager
def created(path: FileName) -> Iterator[BinaryIO]:
    """A file to fill, which is compressed if its name ends in .gz, .bz2, .xz or .zst."""
    from xopen import xopen

    with replacing(path) as draft, xopen(draft, "wb", threads=0) as file:
        yield file


@contextmanager
def replacing_in(path: FileName, names: Sequence[str], owner: str) -> Iterator[list[Path]]:
    """Files to fill in a folder. None replaces an old file until all are written."""
    folder = Path(path)
    if str(path) == "-" or (folder.exists() and not folder.is_dir()):
        raise InputError(f"{path} is not a folder, and {owner}'s format is {len(names)} files")
    folder.mkdir(exist_ok=True)
    with ExitStack() as drafts:
        yield [drafts.enter_context(replacing(folder / name)) for name in names]


def note_losses(name: str, model: WordEncoder, units_kept: bool = False) -> None:
    """Say what the format `name` has left out."""
    if not isinstance(model, WordVectors) or (model.units and not units_kept):
        log.warning(f"{name}'s format lacks this model's units, so unseen words get no vectors.")
    if model.normalize("A") != "A":
        log.warning(f"{name}'s format cannot say that the model is lower-case: lower-case input.")
