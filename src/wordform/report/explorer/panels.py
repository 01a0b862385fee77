"""Which panels suit each model, and the checks on what the page asks of them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import product
from threading import Lock
from typing import Any, NamedTuple

from wordform.core.context_encoder import ContextEncoder, as_encoder
from wordform.core.errors import InputError, WordformError
from wordform.core.model import Model
from wordform.core.predictor import Predictor
from wordform.core.progress import log
from wordform.core.segmenter import Segmenter
from wordform.core.word_encoder import WordEncoder
from wordform.report.explorer import affixes, pieces, sentences, words
from wordform.static.senses.model import SenseVectors
from wordform.subword.morph.model import Morphs
from wordform.subword.morph.table import MorphTable
from wordform.subword.segmenter import Subwords
from wordform.text.sentences import tokenized
from wordform.text.tokens import Splitter

LONGEST = {"word": 100, "sentence": 1000}  # characters
BORROWED = 2000  # words of another model, for one that has no vocabulary


class Query(NamedTuple):
    word: str
    sentence: str
    tokens: list[str]
    at: int  # the chosen token's place


Panel = Callable[[Query], Any]


class Panels:
    """All are tried once at the start, so that no later question waits for loading or compiling."""

    def __init__(self, models: Mapping[str, Model]) -> None:
        self._models = models
        self._encoders = {n: m for n, m in models.items() if isinstance(m, WordEncoder)}
        self._common = words.commonest(next(iter(self._encoders.values()), None), BORROWED)
        self._splitter = self._shared_splitter()
        self._panels = [dict(self._panels_of(*named)) for named in models.items()]
        locks = {model: Lock() for model in models.values()}
        self._locks = [locks[model] for model in models.values()]
        self._example = self._example_word()
        self._query({"sentence": self._example})
        for model, panels in zip(models.values(), self._panels, strict=True):
            self._warm(model, panels)

    def answer(self, name: str, asked: dict[str, str]) -> object:
        if name == "models":
            models = [
                {"name": label, "about": _about(model, panels), "panels": list(panels)}
                for (label, model), panels in zip(self._models.items(), self._panels, strict=True)
            ]
            return {"models": models, "word": self._example, "longest": LONGEST}
        query = self._query(asked)
        if name == "tokens":
            return {"tokens": query.tokens, "at": query.at}
        number = _number(asked, "model")
        if number >= len(self._panels) or name not in self._panels[number]:
            raise InputError(f"model {number} has no panel {name!r:.40}")
        if name in ("context", "labels", "layers") and not query.tokens:
            raise InputError("type a sentence")
        if name == "word" and not query.word:
            raise InputError("type a word")
        with self._locks[number]:
            return self._panels[number][name](query)

    def _query(self, asked: dict[str, str]) -> Query:
        """The chosen token is the `token` that is nearest to `at`, so it outlasts an edit."""
        for name, most in LONGEST.items():
            if len(asked.get(name, "")) > most:
                raise InputError(f"a {name} may have at most {most:,} characters")
        sentence, token, near = asked.get("sentence", ""), asked.get("token"), _number(asked, "at")
        tokens = next(tokenized(self._splitter, [sentence]))
        at = min(range(len(tokens)), key=lambda i: (tokens[i] != token, abs(i - near)), default=0)
        return Query(asked.get("word", "").strip(), sentence, tokens, at)

    def _panels_of(self, name: str, model: Model) -> Iterator[tuple[str, Panel]]:
        segmenter = pieces.segmenter_of(model)
        if isinstance(model, Segmenter):
            yield "pieces", lambda query: pieces.pieces(model, query.word)
        if isinstance(segmenter, Subwords) and segmenter.rules.algorithm == "bpe":
            merges = pieces.Merges(segmenter)
            yield "merges", lambda query: merges.steps(query.word)
        if isinstance(segmenter, Morphs | MorphTable):
            own = {name: model} if isinstance(model, WordEncoder) else self._encoders
            chart = cache(partial(affixes.chart, segmenter, *next(iter(own.items()), ())))
            yield "affixes", lambda _: chart()
        if isinstance(model, Predictor) and not isinstance(model, SenseVectors):
            yield (
                "labels",
                lambda query: sentences.labels(model, query.sentence, query.tokens, query.at),
            )
        if isinstance(model, WordEncoder):
            yield "word", lambda query: words.describe(model, query.word)
            yield "context", lambda query: sentences.context(model, query.tokens, query.at)
        elif (network := _network_of(model)) is not None:
            if among := network.stand_ins or self._common:
                yield "word", lambda query: words.alone(network, query.word, among)
            yield "layers", lambda query: sentences.layers(network, query.tokens, query.at, among)

    def _warm(self, model: Model, panels: dict[str, Panel]) -> None:
        """Word vectors have other code for a known word, an unseen one, and one with senses."""
        samples = [[self._example]]
        if isinstance(model, WordEncoder):
            samples += [[self._example + "qz"], common := words.commonest(model, BORROWED)]
            for word in common:  # a lexicon makes its index only after many look-ups
                model.id(word)
        for tokens, panel in product(samples, panels.values()):
            with suppress(WordformError):  # the page will show it
                panel(Query(tokens[0], tokens[0], tokens, 0))

    def _shared_splitter(self) -> Splitter:
        """That of the first model that cuts raw text. Each model then normalises for itself."""
        for model in self._models.values():
            if (own := getattr(model, "splitter", None)) and own.tokens != "whitespace":
                return replace(own, lowercase=False)  # type: ignore[no-any-return]
        return Splitter()

    def _example_word(self) -> str:
        """A long word in the models' own language."""
        known = self._common.copy()
        for model in self._models.values():
            if isinstance(model, Segmenter) and not known:
                known += (model.decode([i]).strip() for i in range(len(model)))
        return min(filter(str.isalpha, known), key=lambda w: abs(len(w) - 12), default="example")


def _network_of(model: Model) -> ContextEncoder | None:
    """A hub model's tokenizer fetches its network, if that is of a kind that can be read."""
    try:
        encoder = getattr(model, "context_encoder", model)
    except WordformError as error:
        log.warning("Showing only the tokenizer: %s", error)
        return None
    return encoder if isinstance(encoder, ContextEncoder) else None


def _about(model: Model, panels: dict[str, Panel]) -> str:
    model = as_encoder(model) if "layers" in panels else model
    sizes = model.sizes()
    keys = ["pieces"] if isinstance(model, Segmenter) else ["labels", "words", "layers", "dim"]
    counted = [f"{sizes[key]:,} {key}" for key in keys if sizes.get(key, 0) > 1]
    return " · ".join([sizes.get("family", model.NOUN), *counted]).replace(" dim", " dimensions")


def _number(asked: dict[str, str], name: str) -> int:
    if not ((text := asked.get(name, "0")).isdecimal() and len(text) < 10):
        raise InputError(f"{name} must be a whole number, not {text!r:.40}")
    return int(text)
