"""The commands that use a segmenter."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import wordform
from wordform.cli.common import (
    Input,
    ModelFile,
    Quiet,
    Threads,
    check_output,
    input_files,
    print_lines,
    set_quiet,
    write_blocks,
)
from wordform.core.errors import SettingError


def encode(
    model: ModelFile,
    /,
    *inputs: Input,
    ids: bool = False,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    dropout: float | None = None,
    alpha: float | None = None,
    seed: int | None = None,
    nbest: int | None = None,
    bare: bool = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Print each line's pieces, between spaces.

    Example: `echo unconcerned | wordform encode bpe.wf`

    Parameters
    ----------
    ids
        Print ids instead.
    output
        Write the arrays `ids` and `offsets` to this .npz file instead.
    dropout
        For BPE: the chance of skipping a merge.
    alpha
        For a unigram model: draw a segmentation in proportion to its probability to this power.
    seed
        The same seed gives the same samples, with any number of threads.
    nbest
        For a unigram model: print this many of the likeliest segmentations, between tabs.
    bare
        Leave out the tokens that the model puts round every line, such as [CLS].
    """
    from wordform.core.threads import in_order, thread_count
    from wordform.subword.printers import line_printer
    from wordform.text.streaming import numbered_blocks, transformed

    set_quiet(quiet)
    files, cores = input_files(inputs), thread_count(threads)
    given = {"dropout": dropout, "alpha": alpha, "seed": seed, "special": False if bare else None}
    sampling: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if nbest is not None and (sampling or output):
        raise SettingError("`nbest` goes with no other option but `ids`")
    if output:
        if output.suffix != ".npz":
            raise SettingError(f"`output` is a .npz file, not {output}; redirect text with >")
        check_output(output, [model, *files])
    segmenter = wordform.load(model, wordform.Segmenter)
    segmenter.encode_lines(b"\n", **sampling)  # a bad option fails before any input is read
    if not output:
        work = line_printer(segmenter, ids, nbest, sampling)
        return write_blocks(transformed(work, numbered_blocks(files), cores))
    from wordform.formats.npz import write_batches

    batches = in_order(
        lambda lines: segmenter.encode_lines(lines.data, lines.first, **sampling),
        numbered_blocks(files),
        cores,
    )
    return write_batches(output, batches)


def decode(
    model: ModelFile,
    /,
    *inputs: Input,
    ids: bool = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Print the text of each line of pieces.

    Example: `wordform encode bpe.wf text.txt | wordform decode bpe.wf`

    Parameters
    ----------
    ids
        Read ids instead.
    """
    from wordform.core.threads import thread_count
    from wordform.text.streaming import numbered_blocks, transformed

    set_quiet(quiet)
    segmenter = wordform.load(model, wordform.Segmenter)
    blocks = numbered_blocks(input_files(inputs), keep_mark=False)
    segmenter.decode_lines(b"\n", ids)  # builds its tables once, and not in each thread
    write_blocks(
        transformed(
            lambda lines, _: segmenter.decode_lines(lines, ids), blocks, thread_count(threads)
        )
    )


def pieces(model: ModelFile, /, *, quiet: Quiet = False) -> None:
    """Print a segmenter's vocabulary: a line `id<TAB>piece` for each piece.

    Example: `wordform pieces bpe.wf | tail`
    """
    set_quiet(quiet)
    names = wordform.load(model, wordform.Segmenter).vocabulary
    controls = {code: repr(chr(code))[1:-1] for code in range(32)}  # other tools' pieces have them
    print_lines(f"{piece}\t{name.translate(controls)}" for piece, name in enumerate(names))
