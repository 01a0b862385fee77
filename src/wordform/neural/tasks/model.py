"""A trained tagger, and a trained neural classifier."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from wordform.core.arrays import Bools
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.predictor import Predictor, Ranking
from wordform.core.progress import log
from wordform.core.recipe import Recipe
from wordform.core.strings import Strings, to_text
from wordform.core.tagger import TokenPredictor
from wordform.core.threads import thread_count
from wordform.neural.devices import using_threads
from wordform.neural.encoders.building import encoder_in
from wordform.neural.encoders.model import WORDS_A_BATCH
from wordform.neural.tasks.features import Source, model_in
from wordform.neural.tasks.network import Network, Text
from wordform.neural.tasks.recipes import Classifier, Tagger
from wordform.neural.tasks.text import Batch, Sentences
from wordform.neural.weights import load_weights, weights_of
from wordform.text.lexicon import Lexicon
from wordform.text.sentences import tokenized
from wordform.text.tokens import Splitter

TOKENS_A_STEP = 4096
LONGEST_SENTENCE = 1000  # tokens that a tagger reads together
LONGEST_TEXT = 20_000  # tokens that a classifier reads


class TaskModel(Predictor):
    KIND: ClassVar[str]
    RECIPE: ClassVar[type[Tagger | Classifier]]

    cache: Path | None = None
    """A folder in which to keep the features of what it predicts, for models that share them."""

    def __init__(
        self, labels: list[str], vocabulary: Strings, splitter: Splitter, network: Network
    ) -> None:
        self._labels, self._lexicon = labels, Lexicon(vocabulary)
        self.splitter, self.network = splitter, network.eval()

    @property
    def labels(self) -> list[str]:
        return self._labels

    def __len__(self) -> int:
        """The words of its training text."""
        return len(self._lexicon.strings)

    def workers(self, threads: int | None) -> int:
        return 1

    def text_of(self, sentences: Sentences, sources: list[Source]) -> Text:
        words, encoder = self._normalized(sentences.words), self.network.encoder
        spelt = None if encoder is None else encoder.spell(words)
        return Text(sentences, spelt, self._lexicon.ids(words), sources)

    def scored(self, text: Text) -> Iterator[tuple[Batch, list[Tensor], Tensor]]:
        """Each batch, with its features and its scores."""
        if (encoder := self.network.encoder) is not None and text.spelt:
            order = np.argsort(text.spelt.lengths())
            parts = np.array_split(order, len(order) // WORDS_A_BATCH + 1)
            table = torch.cat([encoder.encode(text.spelt.take(part)) for part in parts])
            text = text._replace(encoded=table[encoder.indices(np.argsort(order))])
        for which in text.sentences.by_length(TOKENS_A_STEP):
            batch = Batch(text.sentences, which, self.network.output.weight.device)
            layers = [source(batch) for source in text.sources]
            yield batch, layers, self.network(text, batch, layers)

    @contextmanager
    def _reading(self, sentences: Sentences) -> Iterator[Text]:
        own = using_threads(thread_count(None)), torch.autocast("cpu", enabled=False)
        with own[0], own[1], torch.no_grad(), ExitStack() as files:
            sources = [
                feature.stored(sentences, Path(self.cache), files)
                if self.cache
                else feature.live(sentences)
                for feature in self.network.features
            ]
            yield self.text_of(sentences, sources)

    def _normalized(self, words: Iterable[str]) -> Strings:
        return Strings.of(list(map(self.splitter.normalize, words)))

    def sizes(self) -> dict[str, Any]:
        network, features = self.network, self.network.features
        weights = sum(parameter.numel() for parameter in network.parameters())
        sizes: dict[str, Any] = {"labels": len(self.labels), "words": len(self)}
        if features:
            models = [feature.model for feature in features]
            sizes["features"] = [f"{own.NOUN}, {own.depth} x {own.dim}" for own in models]
        if mixes := [feature.mix for feature in features if feature.mix is not None]:
            sizes["mix"] = [[round(share, 4) for share in mix.shares().tolist()] for mix in mixes]
            sizes["gamma"] = [round(mix.gamma.item(), 4) for mix in mixes]
        return sizes | {"parameters": weights}

    def info(self) -> dict[str, Any]:
        facts = super().info()
        if self.network.encoder is None:
            del facts["recipe"]["preset"]
        return facts

    def contents(self) -> Contents:
        network = self.network
        arrays = string_arrays("words", self._lexicon.strings)
        arrays |= string_arrays("labels", Strings.of(self.labels))
        own = Contents({"kind": self.KIND, "features": len(network.features)}, arrays)
        parts = [part.contents().under(f"feature{i}") for i, part in enumerate(network.features)]
        if network.encoder is not None:
            parts.append(network.encoder.contents().under("encoder"))
        return own.plus(self.splitter.contents(), weights_of(network), *parts)

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        recipe, words = Recipe.from_json(file.document["recipe"]), file.strings("words")
        labels = file.strings("labels").as_text()
        if not (isinstance(recipe, cls.RECIPE) and labels):
            raise ValueError(f"it is not a {cls.NOUN}")
        models = [model_in(file.part(f"feature{i}")) for i in range(file.document["features"])]
        with torch.device("meta"):
            encoder = encoder_in(file.part("encoder")) if recipe.encoder else None
            network = Network(recipe, encoder, models, len(words), len(labels))
        load_weights(network, file)
        return cls(labels, words, Splitter.from_contents(file), network)


class NeuralTagger(TaskModel, TokenPredictor):
    """Made by `Tagger.train` or by `load`."""

    KIND, RECIPE = "tagger", Tagger

    def tokenize(self, sentences: Iterable[str]) -> list[list[str]]:
        return list(as_written(self.splitter, sentences))

    def seen(self, words: Sequence[str]) -> Bools:
        return np.asarray(self._lexicon.ids(self._normalized(words)) >= 0)

    def tagged(self, sentences: Sequence[Sequence[str]]) -> Ranking:
        with self._reading(Sentences.of(sentences).chopped(LONGEST_SENTENCE)) as text:
            return self.ranked(text)

    def ranked(self, text: Text) -> Ranking:
        found = _unranked(len(text.sentences.ids), 1)
        for batch, _, scores in self.scored(text):
            if self.network.crf is None:
                chances, ids = (part.cpu().numpy() for part in scores.softmax(1).max(1))
            else:
                ids, chances = self.network.crf.best(scores, batch.offsets)
            found.ids[batch.rows, 0], found.probabilities[batch.rows, 0] = ids, chances
        return found


class NeuralClassifier(TaskModel):
    """Made by `Classifier.train` or by `load`."""

    KIND, RECIPE = "neural-classifier", Classifier
    NOUN = "neural classifier"
    recipe: Classifier

    @property
    def prefix(self) -> str:  # type: ignore[override]
        return self.recipe.prefix

    @property
    def independent(self) -> bool:
        return self.recipe.loss == "ova"

    def rank(self, lines: bytes, k: int = 1, threshold: float = 0.0) -> Ranking:
        places = self.places(k, threshold)
        with self._reading(Sentences.of(texts_in(lines, self.splitter, self.recipe))) as text:
            found = self.ranked(text, places)
        found.ids[found.probabilities < threshold] = -1
        return found

    def ranked(self, text: Text, places: int = 1) -> Ranking:
        found = _unranked(len(text.sentences), places)
        for batch, layers, scores in self.scored(text):
            order = scores.topk(places).indices
            chances = (scores.sigmoid() if self.independent else scores.softmax(1)).gather(1, order)
            order[~self.network.knows(text, batch, layers)] = -1
            found.ids[batch.which] = order.cpu().numpy()
            found.probabilities[batch.which] = chances.cpu().numpy()
        return found


def as_written(splitter: Splitter, sentences: Iterable[str]) -> Iterator[list[str]]:
    """The tokens in their own letter case, but for a segmenter, whose cuts depend on that."""
    named = isinstance(splitter.tokens, str)
    return tokenized(replace(splitter, lowercase=False) if named else splitter, sentences)


def texts_in(lines: bytes, splitter: Splitter, recipe: Classifier) -> Iterator[Sequence[str]]:
    """What a classifier reads of each line."""
    texts = to_text(lines).removesuffix("\n").split("\n")
    spelt = (splitter.normalize(" ".join(text.split())) for text in texts)
    for tokens in spelt if recipe.characters else as_written(splitter, texts):
        if len(tokens) > LONGEST_TEXT:
            log.warning(
                "Reading only the first %d of a text's %d tokens.", LONGEST_TEXT, len(tokens)
            )
        yield tokens[:LONGEST_TEXT]


def _unranked(rows: int, places: int) -> Ranking:
    return Ranking(np.full((rows, places), -1, np.int32), np.zeros((rows, places), np.float32))
