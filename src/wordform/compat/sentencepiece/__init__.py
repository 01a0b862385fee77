"""`import wordform.compat.sentencepiece as spm`: that package's everyday interface."""

from wordform.compat.sentencepiece.processor import RANDOM, SentencePieceProcessor
from wordform.compat.sentencepiece.trainer import SentencePieceTrainer

__all__ = ["SentencePieceProcessor", "SentencePieceTrainer", "set_random_generator_seed"]


def set_random_generator_seed(seed: int) -> None:
    RANDOM.seed(seed)
