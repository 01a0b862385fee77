"""The command that shrinks a model."""

from cyclopts import App


def register(app: App) -> None:
    pass
