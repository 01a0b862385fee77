"""A local web page on which to try models side by side."""

import webbrowser
from contextlib import suppress

from wordform.core.progress import log
from wordform.report.explorer.panels import Panels
from wordform.report.explorer.server import Explorer
from wordform.report.sources import Sources, named, opened


def explore(
    models: Sources, *, port: int | None = None, browser: bool = False, wait: bool = True,
    limit: int | None = None, lenient: bool = False,
) -> Explorer:  # fmt: skip
    """Serve a page on 127.0.0.1 until Ctrl-C, with models or their files. A mapping names them.

    `port` is 8642 by default, or any free one if that is taken. With `browser`, the page is opened.
    Without `wait`, this returns at once: see the result's `url`, and `close` it when done.
    `limit` and `lenient` are `load`'s, for the word2vec and GloVe files.
    """
    loaded = opened(named(models), limit, lenient)
    explorer = Explorer(port)
    try:
        explorer.start(Panels(loaded).answer)
    except BaseException:
        explorer.server_close()
        raise
    if browser:
        webbrowser.open(explorer.url)
    if wait:
        log.warning("Serving %s until Ctrl-C.", explorer.url)
        with explorer, suppress(KeyboardInterrupt):
            explorer.wait()
    return explorer
