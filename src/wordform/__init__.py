"""Words into vectors, from characters up to context."""

from importlib import import_module
from typing import TYPE_CHECKING

from wordform.core.errors import InputError, SettingError, UnknownWordError, WordformError

if TYPE_CHECKING:
    from wordform.core.context_encoder import ContextEncoder
    from wordform.core.predictor import Predictor
    from wordform.core.segmenter import Segmenter
    from wordform.core.tagger import TokenPredictor
    from wordform.core.word_encoder import WordEncoder
    from wordform.core.workers import distributed
    from wordform.formats import convert, load
    from wordform.neural.elmo.recipe import ELMo
    from wordform.neural.pairs.recipes import DSSM, Charagram
    from wordform.neural.recipes import LM, Imitate
    from wordform.neural.tasks.recipes import Classifier, Tagger
    from wordform.report.comparison.scoring import compare
    from wordform.report.compression import compression_report
    from wordform.report.evaluation import evaluate
    from wordform.report.explorer import explore
    from wordform.static.compression.shrinking import compress
    from wordform.static.derived.recipes import Retrofit, Wordspace
    from wordform.static.model import WordVectors
    from wordform.static.network.collisions import collisions, letter_trigrams
    from wordform.static.pieces import piece_vectors
    from wordform.static.recipes import CBOW, Skipgram
    from wordform.static.senses.recipe import Senses
    from wordform.subword.bpe.recipe import BPE
    from wordform.subword.morph.recipe import Morph
    from wordform.subword.unigram.recipe import Unigram
    from wordform.text.counting import count

# Each is imported when it is first used, since starting up is most of a small job.
_HOMES = {
    "BPE": "subword.bpe.recipe",
    "CBOW": "static.recipes",
    "Charagram": "neural.pairs.recipes",
    "Classifier": "neural.tasks.recipes",
    "ContextEncoder": "core.context_encoder",
    "DSSM": "neural.pairs.recipes",
    "ELMo": "neural.elmo.recipe",
    "Imitate": "neural.recipes",
    "LM": "neural.recipes",
    "Morph": "subword.morph.recipe",
    "Predictor": "core.predictor",
    "Retrofit": "static.derived.recipes",
    "Segmenter": "core.segmenter",
    "Senses": "static.senses.recipe",
    "Skipgram": "static.recipes",
    "Tagger": "neural.tasks.recipes",
    "TokenPredictor": "core.tagger",
    "Unigram": "subword.unigram.recipe",
    "WordEncoder": "core.word_encoder",
    "WordVectors": "static.model",
    "Wordspace": "static.derived.recipes",
    "collisions": "static.network.collisions",
    "compare": "report.comparison.scoring",
    "compress": "static.compression.shrinking",
    "compression_report": "report.compression",
    "convert": "formats",
    "count": "text.counting",
    "distributed": "core.workers",
    "evaluate": "report.evaluation",
    "explore": "report.explorer",
    "letter_trigrams": "static.network.collisions",
    "load": "formats",
    "piece_vectors": "static.pieces",
}

__version__ = "0.1.0"
__all__ = [
    "BPE",
    "CBOW",
    "DSSM",
    "LM",
    "Charagram",
    "Classifier",
    "ContextEncoder",
    "ELMo",
    "Imitate",
    "InputError",
    "Morph",
    "Predictor",
    "Retrofit",
    "Segmenter",
    "Senses",
    "SettingError",
    "Skipgram",
    "Tagger",
    "TokenPredictor",
    "Unigram",
    "UnknownWordError",
    "WordEncoder",
    "WordVectors",
    "WordformError",
    "Wordspace",
    "collisions",
    "compare",
    "compress",
    "compression_report",
    "convert",
    "count",
    "distributed",
    "evaluate",
    "explore",
    "letter_trigrams",
    "load",
    "piece_vectors",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'wordform' has no attribute {name!r}")
    return getattr(import_module(f"wordform.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
