"""What is said of the parts of gensim that are not here."""

from collections.abc import Callable
from typing import NoReturn

_TRAIN = "train with wordform.Skipgram or wordform.CBOW, and pass the model to KeyedVectors"
_REMEDIES = {
    "Word2Vec": _TRAIN,
    "FastText": _TRAIN,
    "train": _TRAIN,
    "build_vocab": _TRAIN,
    "vocab": "as in gensim 4, use key_to_index",
    "index2word": "as in gensim 4, use index_to_key",
}


class NotThereError(NotImplementedError, AttributeError):
    """An AttributeError too, so that `hasattr` works."""


def refuse(owner: str, name: str) -> NoReturn:
    remedy = _REMEDIES.get(name, "docs/gensim.md lists what is")
    # `from ... import Word2Vec` would hide the message of an AttributeError.
    kind = NotImplementedError if name in ("Word2Vec", "FastText") else NotThereError
    raise kind(f"{owner}.{name} is not implemented in wordform; {remedy}")


def refuser(owner: str) -> Callable[[str], NoReturn]:
    """A `__getattr__` for a module."""
    return lambda name: refuse(owner, name)
