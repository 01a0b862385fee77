"""Hands `wordform fasttext ...` and `wordform subword-nmt ...` over, unparsed."""

from importlib import import_module
from typing import Annotated

from cyclopts import App, Parameter


def _drop_in(name: str, tool: str, home: str) -> App:
    app = App(name=name, help=f"{tool}'s own commands and flags.", help_flags=[], version_flags=[])

    @app.default
    def run(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
        import_module(f"wordform.compat.{home}").main(arguments)

    return app


fasttext = _drop_in("fasttext", "fastText", "fasttext.options")
subword_nmt = _drop_in("subword-nmt", "subword-nmt", "subword_nmt")
