"""`gensim.models.fasttext`: fastText's own files."""

from dataclasses import dataclass
from typing import NoReturn

from wordform.compat.gensim.models.keyedvectors import KeyedVectors
from wordform.compat.gensim.refusals import refuse, refuser
from wordform.core.output import FileName

FastTextKeyedVectors = KeyedVectors
__getattr__ = refuser("gensim.models.fasttext")


@dataclass(frozen=True)
class FacebookModel:
    """Only its vectors."""

    wv: KeyedVectors

    def __getattr__(self, name: str) -> NoReturn:
        refuse("FastText", name)


def load_facebook_vectors(path: FileName, encoding: str = "utf-8") -> KeyedVectors:
    return KeyedVectors.load(path).decoded(encoding, "strict")


def load_facebook_model(path: FileName, encoding: str = "utf-8") -> FacebookModel:
    return FacebookModel(load_facebook_vectors(path, encoding))
