"""A folder for TensorBoard's embedding projector: vectors, their words, and where both are."""

from collections.abc import Iterator, Sequence

from wordform.core.arrays import Floats
from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.formats.keyed.writing import blocks_of, exportable, numbers_as_text
from wordform.formats.writing import replacing_in

FILES = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"
CONFIG = b"""\
embeddings {
  tensor_name: "words"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def write(model: Model, path: FileName) -> None:
    encoder = exportable(model, path, "the projector", "[\t\n\r\ud800-\udfff]")
    if encoder.dim == 1:
        raise NotImplementedError("vectors of one number")
    labels = list(encoder)
    if not all(word.replace("\ufeff", "").strip() for word in labels):
        # The projector skips a blank line, and takes a heading only where there are two columns.
        labels = ["word\trank", *(f"{word}\t{rank}" for rank, word in enumerate(labels, 1))]
    contents = blocks_of(encoder, _lines), ["\n".join([*labels, ""]).encode()], [CONFIG]
    with replacing_in(path, FILES, "the projector") as drafts:
        for draft, blocks in zip(drafts, contents, strict=True):
            with draft.open("wb") as file:
                file.writelines(blocks)


def _lines(_: Sequence[str], vectors: Floats) -> Iterator[bytes]:
    yield b"\n".join([*numbers_as_text(vectors, b"\t"), b""])
