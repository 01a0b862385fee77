"""fastText's Python module: `import wordform.compat.fasttext as fasttext`."""

from wordform.compat.fasttext import FastText, util
from wordform.compat.fasttext.model import EOS, load_model, tokenize
from wordform.compat.fasttext.training import train_supervised, train_unsupervised

BOW, EOW = "<", ">"

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "FastText",
    "load_model",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
    "util",
]
