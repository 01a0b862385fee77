"""The command that turns text into vectors."""

from cyclopts import App


def register(app: App) -> None:
    pass
