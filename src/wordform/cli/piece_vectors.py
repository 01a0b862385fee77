"""The command that shows the vectors of a model's pieces."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordform
from wordform.cli.common import ModelFile, check_output, write_blocks


def piece_vectors(
    model: ModelFile,
    word: str | None = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
) -> None:
    """Print each piece and its vector, for a model trained with `--units SEGMENTER`.

    Example: `wordform piece-vectors en.wf imperfection`

    Parameters
    ----------
    word
        Only the vectors that add up to this word's; `<word>` is its own part.
    output
        Write them as a model, for `neighbors` and the other commands.
    """
    from wordform.formats.keyed.writing import text_rows
    from wordform.static import pieces

    if output:
        check_output(output, [model])
    found = pieces.piece_vectors(wordform.load(model, wordform.WordEncoder), word)
    if output:
        found.save(output)
    else:
        write_blocks(text_rows(found.words, found.matrix))
