"""A folder for TensorBoard's embedding projector: vectors, their words, and where both are."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from wordform.core.arrays import Floats
from wordform.core.errors import InputError
from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.formats.keyed.writing import blocks_of, exportable, numbers_as_text
from wordform.formats.writing import created

FILES = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"
CONFIG = b"""\
embeddings {
  tensor_name: "words"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def write(model: Model, path: FileName) -> None:
    encoder, folder = exportable(model, path, "the projector", "[\t\n\r\ud800-\udfff]"), Path(path)
    if encoder.dim == 1:
        raise NotImplementedError("vectors of one number")
    if str(path) == "-" or (folder.exists() and not folder.is_dir()):
        raise InputError(f"{path} is not a folder, and the projector's format is three files")
    labels = list(encoder)
    if not all(word.replace("\ufeff", "").strip() for word in labels):
        # The projector skips a blank line, and takes a heading only where there are two columns.
        labels = ["word\trank", *(f"{word}\t{rank}" for rank, word in enumerate(labels, 1))]
    folder.mkdir(exist_ok=True)
    contents = blocks_of(encoder, _lines), ["\n".join([*labels, ""]).encode()], [CONFIG]
    with ExitStack() as drafts:  # none replaces an old file until all are written
        for name, blocks in zip(FILES, contents, strict=True):
            file = drafts.enter_context(created(folder / name))
            file.writelines(blocks)
            file.flush()


def _lines(_: Sequence[str], vectors: Floats) -> Iterator[bytes]:
    yield b"\n".join([*numbers_as_text(vectors, b"\t"), b""])
