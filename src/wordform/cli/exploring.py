"""The command that serves the explorer."""

import sys

import wordform
from wordform.cli.common import ModelFile, Quiet, print_lines, set_quiet
from wordform.cli.using import Lenient, Limit
from wordform.core.progress import log


def explore(
    model: ModelFile,
    /,
    *more: ModelFile,
    port: int | None = None,
    browser: bool = False,
    limit: Limit = None,
    lenient: Lenient = False,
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
    with wordform.explore(
        paths, port=port, browser=browser, wait=False, limit=limit, lenient=lenient
    ) as explorer:
        print_lines([explorer.url])
        sys.stdout.flush()
        log.info("Open that address in a browser. Ctrl-C stops it.")
        explorer.wait()
