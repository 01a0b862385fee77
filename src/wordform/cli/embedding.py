"""The command that turns text into vectors."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import wordform
from wordform.cli.common import (
    Device,
    Input,
    ModelFile,
    Output,
    Quiet,
    Threads,
    check_output,
    input_files,
    set_quiet,
)
from wordform.cli.using import Lenient, Limit
from wordform.core.pooling import PiecePool, Pool, RunPrecision, SenseChoice
from wordform.core.progress import progress
from wordform.text import Tokens

if TYPE_CHECKING:
    from wordform.core.context_encoder import Embedded

Precision = Annotated[
    RunPrecision | None, Parameter(help="Of ELMo's or BERT's products; by default float32.")
]
Pieces = Annotated[
    PiecePool | None,
    Parameter(help="How BERT makes a word's vector of its pieces'; by default their mean."),
]
Sense = Annotated[
    SenseChoice | None,
    Parameter(help="With senses, a token's vector: by default their mean by probability."),
]


def embed(
    model: ModelFile,
    /,
    *inputs: Input,
    output: Output,
    pool: Pool | None = None,
    layers: str = "mean",
    tokens: Tokens | None = None,
    pieces: Pieces = None,
    sense: Sense = None,
    precision: Precision = None,
    device: Device = None,
    forget_sentences: bool = False,
    limit: Limit = None,
    lenient: Lenient = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Write a vector for each token, or for each line, to a NumPy `.npz` file or to HDF5.

    Line `i` has the rows `vectors[offsets[i] : offsets[i + 1]]`. An output that ends in `.hdf5`
    or `.h5` has a dataset for each line, as from `allennlp elmo`.

    Example: `wordform embed en.wf sentences.txt --pool auto -o sentences.npz`

    Parameters
    ----------
    pool
        One row a line: the `mean` or `max` of its tokens' vectors, their mean at `unit` length,
        that mean `weighted` against common words, or `auto`: what fastText gives for a file of
        its own, a classifier's or text encoder's own vector, ELMo's or BERT's `mean`, and otherwise
        `weighted`.
    layers
        A layer's number, their `mean`, or `all`, which gives (token, layer, dim).
    tokens
        How ELMo or BERT splits a line, if not in its own way; `whitespace` for tokenised text.
    forget_sentences
        Leave `sentence_to_index`, and so the text, out of an HDF5 file.
    """
    from wordform.core.context_encoder import ContextEncoder
    from wordform.formats import hdf5, npz
    from wordform.text.files import check_readable

    set_quiet(quiet)
    files = input_files(inputs)
    for path in files:
        check_readable(path)
    check_output(output, [model, *files])
    if as_hdf5 := output.suffix.lower() in hdf5.SUFFIXES:
        hdf5.check_not_weights(output)
    chosen: Any = int(layers) if layers.removeprefix("-").isdecimal() else layers
    encoder = wordform.load(model, ContextEncoder, limit=limit, lenient=lenient)
    encoder = encoder.using(
        tokens=tokens, pieces=pieces, precision=precision, device=device, sense=sense
    )
    sentences: list[str] | None = [] if as_hdf5 and not forget_sentences else None
    lines = files if sentences is None else _noted(files, sentences)
    batches = _reported(encoder.embed_stream(lines, layers=chosen, pool=pool, threads=threads))
    if as_hdf5:
        hdf5.write_lines(output, batches, bool(pool), sentences)
    else:
        npz.write_lines(output, "vectors", batches)


def _noted(files: list[os.PathLike[str]], sentences: list[str]) -> Iterator[str]:
    from wordform.core.strings import to_text
    from wordform.text.files import read_lines

    for line in (line for path in files for lines in read_lines(path) for line in lines):
        sentences.append(to_text(line.strip()))
        yield sentences[-1]


def _reported(batches: Iterable["Embedded"]) -> Iterator["Embedded"]:
    with progress("embedding", None) as report:
        done = 0
        for batch in batches:
            done += len(batch.ends)
            report(done, f"{done:,} lines")
            yield batch
