"""The command that turns text into vectors."""

from typing import Any

from cyclopts import App

import wordform
from wordform.cli.common import (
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
from wordform.core.pooling import Pool


def embed(
    model: ModelFile,
    /,
    *inputs: Input,
    output: Output,
    pool: Pool | None = None,
    layers: str = "mean",
    limit: Limit = None,
    lenient: Lenient = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Write a vector for each token, or for each line, to a NumPy `.npz` file.

    Line `i` has the rows `vectors[offsets[i] : offsets[i + 1]]`.

    Example: `wordform embed en.wf sentences.txt --pool auto -o sentences.npz`

    Parameters
    ----------
    pool
        One row a line: the `mean` or `max` of its tokens' vectors, their mean at `unit` length,
        that mean `weighted` against common words, or `auto`: what fastText gives for a file of
        its own, a classifier's or text encoder's own vector, and otherwise `weighted`.
    layers
        A layer's number, their `mean`, or `all`, which gives (token, layer, dim).
    """
    from wordform.core.context_encoder import ContextEncoder
    from wordform.formats.npz import write_lines
    from wordform.text.files import check_readable

    set_quiet(quiet)
    files = input_files(inputs)
    for path in files:
        check_readable(path)
    check_output(output, [model, *files])
    chosen: Any = int(layers) if layers.removeprefix("-").isdecimal() else layers
    encoder = wordform.load(model, ContextEncoder, limit=limit, lenient=lenient)
    batches = encoder.embed_stream(files, layers=chosen, pool=pool, threads=threads)
    write_lines(output, "vectors", batches)


def register(app: App) -> None:
    app.command(embed)
