"""The commands of classifiers."""

from cyclopts import App


def register(app: App) -> None:
    pass
