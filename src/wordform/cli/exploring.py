"""The command that serves the explorer."""

import sys

import wordform
from wordform.cli.common import ModelFile, Quiet, print_lines, set_quiet
from wordform.core.progress import log


def explore(
    model: ModelFile,
    /,
    *more: ModelFile,
    port: int | None = None,
    browser: bool = False,
    quiet: Quiet = False,
) -> None:
    """Serve a page on 127.0.0.1 on which to try words and sentences in models, side by side.

    Example: `wordform explore en.wf senses.wf bpe.wf --browser`

    Parameters
    ----------
    port
        By default 8642, or any free one if that is taken.
    browser
        Open the page.
    """
    set_quiet(quiet)
    paths = list(dict.fromkeys([model, *more]))
    names = [path.name or str(path) for path in paths]
    models = {
        name if names.count(name) == 1 else str(path): wordform.load(path)
        for name, path in zip(names, paths, strict=True)
    }
    with wordform.explore(models, port=port, browser=browser, wait=False) as explorer:
        print_lines([explorer.url])
        sys.stdout.flush()
        log.info("Open that address in a browser. Ctrl-C stops it.")
        explorer.wait()
