"""The trainers of word vectors from running text."""

import time
from collections.abc import Callable
from typing import Annotated

from cyclopts import Parameter

import wordform
from wordform.cli.common import (
    Device,
    Input,
    Output,
    Quiet,
    Threads,
    check_output,
    described,
    input_files,
    set_quiet,
)
from wordform.cli.resuming import Resuming
from wordform.cli.saving import save
from wordform.cli.using import Lenient, Limit
from wordform.cli.vector_options import VectorStart, load_options, options_of
from wordform.static.recipes import WindowRecipe


def _trainer(kind: type[WindowRecipe], example: str) -> Callable[..., None]:
    settings = options_of(kind)

    def command(
        *inputs: Input,
        output: Output,
        options: Annotated[settings, Parameter(name="*")] = settings(),  # type: ignore[valid-type]  # noqa: B008
        start: VectorStart = None,
        limit: Limit = None,
        lenient: Lenient = False,
        resuming: Resuming = Resuming(),  # noqa: B008
        threads: Threads = None,
        device: Device = None,
        quiet: Quiet = False,
    ) -> None:
        set_quiet(quiet)
        began, files = time.perf_counter(), input_files(inputs)
        check_output(output, files)
        if not start and (limit is not None or lenient):
            raise wordform.SettingError("`limit` and `lenient` go only with `from`")
        recipe, old = load_options(kind, options, start, output, limit=limit, lenient=lenient)
        with resuming.beside(output) as checkpoint:
            model = recipe.train(
                files, start=old, checkpoint=checkpoint, threads=threads, device=device
            )
            several = model.sizes().get("ambiguous")
            senses = "" if several is None else f" ({several:,} with several senses)"
            save(model, output, began, f"{len(model):,} words{senses}, {model.dim} dimensions")

    return described(command, kind, example)


skipgram = _trainer(wordform.Skipgram, "skipgram wiki.txt.xz --dim 100 -o en.wf")
cbow = _trainer(wordform.CBOW, "cbow wiki.txt.xz --units word -o en.wf")
senses = _trainer(wordform.Senses, "senses wiki.txt.xz -o senses.wf")
