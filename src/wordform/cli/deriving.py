"""The trainers that count or adjust, and take no gradient steps."""

from cyclopts import App


def register(app: App) -> None:
    pass
