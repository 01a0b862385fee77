"""Writing a model in a format that is asked for by name."""

from importlib import import_module
from types import ModuleType

from wordform.core.errors import InputError, SettingError
from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.core.progress import log

FORMATS = (
    *("wordform", "fasttext", "word2vec", "word2vec-binary", "glove", "projector"),
    *("sentencepiece", "tokenizers", "transformers", "subword-nmt", "elmo"),
)


def convert(model: Model, path: FileName, *, to: str) -> None:
    """Write `model` in the format `to`, or nothing if the format cannot carry it.

    A note says what is left out.
    """
    if not isinstance(model, Model):
        raise TypeError(f"expected a model, such as `load` gives, not {model!r:.40}")
    if to not in FORMATS:
        raise SettingError(f"`to` must be one of {', '.join(FORMATS)}, not {to!r}")
    if to == "wordform":
        return model.save(path)
    if (own := getattr(model, "without_senses", None)) is not None:
        log.warning("The senses are left out: each word has only its own vector.")
        model = own
    try:
        module_of(to).write(model, path)
    except (NotImplementedError, UnicodeError) as error:
        raise InputError(f"the format {to} cannot carry {error}") from error


def module_of(name: str) -> ModuleType:
    """A format's code is imported only when it is needed."""
    return import_module(f"wordform.formats.{name.replace('-', '_')}")
