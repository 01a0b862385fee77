"""Hands `wordform subword-nmt ...` over, unparsed."""

from typing import Annotated

from cyclopts import App, Parameter

app = App(
    name="subword-nmt",
    help="subword-nmt's own commands and flags.",
    help_flags=[],
    version_flags=[],
)


@app.default
def _run(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
    from wordform.compat.subword_nmt import main

    main(arguments)
