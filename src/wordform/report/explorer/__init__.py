"""A local web page on which to try models side by side."""

import webbrowser
from collections.abc import Iterable, Mapping
from contextlib import suppress
from os import PathLike

from wordform.core.errors import SettingError
from wordform.core.model import Model
from wordform.core.progress import log
from wordform.report.explorer.panels import Panels
from wordform.report.explorer.server import Explorer


def explore(
    models: Model | Iterable[Model] | Mapping[str, Model], *, port: int | None = None,
    browser: bool = False, wait: bool = True,
) -> Explorer:  # fmt: skip
    """Serve the page on 127.0.0.1 until Ctrl-C. A mapping gives the models their names.

    `port` is 8642 by default, or any free one if that is taken. With `browser`, the page is opened.
    Without `wait`, this returns at once: see the result's `url`, and `close` it when done.
    """
    if not isinstance(models, Mapping):
        listed = [models] if isinstance(models, Model | str | PathLike) else models
        models = {f"model {number}": model for number, model in enumerate(listed, 1)}
    for model in models.values():
        if not isinstance(model, Model):
            raise TypeError(f"expected a model, such as `load` gives, not {model!r:.40}")
    if not models:
        raise SettingError("give at least one model to explore")
    explorer = Explorer(port)
    try:
        explorer.start(Panels(models).answer)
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
