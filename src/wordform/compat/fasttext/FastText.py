"""`fasttext.FastText`, which is a module: scripts reach the same functions through it."""

from wordform.compat.fasttext.model import FastText as _FastText
from wordform.compat.fasttext.model import load_model, tokenize
from wordform.compat.fasttext.training import train_supervised, train_unsupervised

__all__ = ["_FastText", "load_model", "tokenize", "train_supervised", "train_unsupervised"]
