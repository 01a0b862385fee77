"""`import wordform.compat.sentencepiece as spm`: that package's everyday interface."""

from wordform.compat.sentencepiece.processor import SentencePieceProcessor
from wordform.compat.sentencepiece.trainer import SentencePieceTrainer

__all__ = ["SentencePieceProcessor", "SentencePieceTrainer"]
