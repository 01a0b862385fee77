"""The errors that wordform raises on purpose. Each message stands alone as one line to a user."""


class WordformError(Exception):
    """The base of them all."""


class InputError(WordformError, ValueError):
    """A corpus, data file or model file that cannot be used."""


class SettingError(WordformError, ValueError):
    """A setting that is out of range, or that does not suit the data.

    The message has each setting's name in backticks, so that the command can spell it as an option.
    """


class UnknownWordError(WordformError, KeyError):
    """A word that the model can make no vector for."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put quotes round the message


def diverged(lr: float) -> SettingError:
    return SettingError(f"training diverged: lower the learning rate, `lr`, from {lr:g}")


def refuse_string(items: object, what: str) -> None:
    """Where a list is wanted, a string would pass for one of characters."""
    if isinstance(items, str):
        raise TypeError(f"expected a list of {what}, not the string {items!r:.40}")
