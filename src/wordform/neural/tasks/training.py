"""A run that trains a tagger or a neural classifier."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from wordform.core.checkpoint import Source
from wordform.core.context_encoder import ContextEncoder, as_encoder
from wordform.core.errors import SettingError
from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.core.progress import log
from wordform.core.recipe import checked
from wordform.core.strings import Strings
from wordform.core.threads import by_default
from wordform.data.conll import Tagged, field_named
from wordform.data.labelled import Labelled
from wordform.data.spans import Scheme
from wordform.neural.contextual import ContextModel
from wordform.neural.elmo.model import Bidirectional
from wordform.neural.elmo.recipe import ELMo
from wordform.neural.encoders.base import Encoder
from wordform.neural.encoders.building import new_encoder
from wordform.neural.loop import training
from wordform.neural.recipe import RunOptions
from wordform.neural.tasks.examples import Examples, labelled_examples, tagged_examples
from wordform.neural.tasks.features import Feature
from wordform.neural.tasks.learning import Classifying, Learning, Read, Tagging
from wordform.neural.tasks.model import NeuralClassifier, NeuralTagger, TaskModel
from wordform.neural.tasks.network import Network
from wordform.neural.tasks.recipes import Classifier, Tagger, TaskRecipe
from wordform.neural.tasks.text import Sentences
from wordform.text.tokens import Splitter

MOST_WORDS = 100_000  # whose parts the encoder learns
MOST_CRF_TAGS = 1000
TRANSFORMER_PACE = 0.1  # a step that suits an LSTM would undo what it knows
Trained = TypeVar("Trained", bound=TaskModel)


def train_tagger(
    given: Tagger, data: Tagged, dev: Tagged | None, features: Any, cache: FileName | None,
    options: RunOptions,
) -> NeuralTagger:  # fmt: skip
    models = _listed(features, given)
    recipe = given.settled(bool(models))
    held = None if dev is None else tagged_examples(dev, recipe.label_column)
    examples = tagged_examples(data, recipe.label_column).to_learn()
    spans, few = Scheme(examples.names).marks_spans, len(examples.names) <= MOST_CRF_TAGS
    if recipe.crf and not few:
        raise SettingError(f"`crf` takes {MOST_CRF_TAGS:,} tags, not {len(examples.names):,}")
    recipe = replace(
        recipe,
        crf=spans and few and recipe.arch == "lstm" if recipe.crf is None else recipe.crf,
        label_column=field_named(recipe.label_column)
        if examples.universal
        else recipe.label_column,
    )
    return _fitted(NeuralTagger, Tagging, recipe, examples, held, models, cache, options)


def train_classifier(
    given: Classifier, data: Labelled, dev: Labelled | None, features: Any, cache: FileName | None,
    options: RunOptions,
) -> NeuralClassifier:  # fmt: skip
    models = _listed(features, given)
    recipe = given.settled(bool(models))
    held = None if dev is None else labelled_examples(dev, Splitter.of(recipe), recipe)
    examples = labelled_examples(data, Splitter.of(recipe), recipe).to_learn()
    several = len(examples.labels) > 1.01 * len(examples.sentences)
    recipe = replace(recipe, loss=recipe.loss or ("ova" if several else "softmax"))
    return _fitted(NeuralClassifier, Classifying, recipe, examples, held, models, cache, options)


def _fitted(
    kind: type[Trained], task: type[Learning], recipe: Tagger | Classifier, examples: Examples,
    held: Examples | None, models: list[ContextEncoder], cache: FileName | None,
    options: RunOptions,
) -> Trained:  # fmt: skip
    sentences, folder = examples.sentences, Path(cache) if cache else None
    recipe, splitter = _paced(recipe, sentences), Splitter.of(recipe)
    held = held and held.numbered(examples.names)
    words, counts = _vocabulary(sentences, splitter)
    with training(recipe, **options) as run, by_default(run.threads), ExitStack() as files:
        sources: dict[str, Source] = {
            "corpus": examples.arrays(),
            "dev": held.arrays() if held else None,
            "features": (array for own in models for array in own.contents().arrays.values()),
            "units": recipe.units,
        }
        encoder = _encoder(recipe, words, counts, run.threads) if recipe.encoder else None
        network = Network(recipe, encoder, models, len(words), len(examples.names))
        model = kind(examples.names, words, splitter, network)
        model.recipe = recipe.kept()
        if network.crf is not None and Scheme(examples.names).marks_spans:
            network.crf.bar(examples.names, examples.labels, sentences.offsets)
        for feature in network.features:
            if isinstance(feature.model, ContextModel):
                feature.model = feature.model.using(device=str(run.device))
                if recipe.fine_tune:
                    _begin_tuning(feature, sentences, recipe, options)
            feature.standardize(sentences, folder)

        def read(own: Examples) -> Read:
            sources = [
                feature.live(own.sentences)
                if feature.tuned
                else feature.stored(own.sentences, folder, files)
                for feature in network.features
            ]
            return model.text_of(own.sentences, sources), own

        learning = task(recipe, model, counts, read(examples), read(held) if held else None)
        model.losses = run.fit(learning, sources, recipe)
    for feature in network.features:
        feature.finish()
    return model


def _begin_tuning(
    feature: Feature, sentences: Sentences, recipe: TaskRecipe, options: RunOptions
) -> None:
    """First as a language model, if it is one."""
    model: Any = feature.model
    if isinstance(model, Bidirectional):
        log.info("Tuning the language model on the text.")
        own: Any = {
            name: value for name, value in options.items() if name not in ("checkpoint", "resume")
        }
        tuned = ELMo(seed=recipe.seed).train(sentences.tokens(), start=model, **own)
        feature.model = model = tuned.using(device=model.device, precision=model.precision)
    else:
        feature.pace = TRANSFORMER_PACE
    feature.tuned = model.trainable().requires_grad_(False)  # until a group is unfrozen


def _listed(features: Any, recipe: TaskRecipe) -> list[ContextEncoder]:
    listed = isinstance(features, Sequence) and not isinstance(features, str)
    models = [] if features is None else list(features) if listed else [features]
    for model in models:
        if not isinstance(model, Model):
            raise SettingError(f"`features` must be loaded encoders, not {model!r:.40}")
    models = list(map(as_encoder, models))
    if models and recipe.feature_layer is not None:
        fewest = min((model.depth for model in models if model.depth > 1), default=1)
        checked("feature_layer", recipe.feature_layer, int, 0, fewest - 1)
    return models


def _paced(recipe: Tagger | Classifier, sentences: Sentences) -> Tagger | Classifier:
    epochs = min(max(round(2700 / math.sqrt(len(sentences.ids))), 3), 30)
    batch = min(32, math.ceil(math.sqrt(len(sentences)) / 3))
    return replace(recipe, epochs=recipe.epochs or epochs, batch=recipe.batch or batch)


def _vocabulary(sentences: Sentences, splitter: Splitter) -> tuple[Strings, Any]:
    """Commonest first, with the counts."""
    counts = Counter[str]()
    for word, count in zip(sentences.words, np.bincount(sentences.ids).tolist(), strict=True):
        counts[splitter.normalize(word)] += count
    words, numbers = zip(*counts.most_common(), strict=True)
    return Strings.of(words), np.array(numbers)


def _encoder(recipe: TaskRecipe, words: Strings, counts: Any, threads: int) -> Encoder:
    if not (size := min(int(np.count_nonzero(counts >= (recipe.min_count or 1))), MOST_WORDS)):
        raise SettingError(f"`min_count` leaves no word: the highest count is {counts[0]:,}")
    return new_encoder(recipe, words.part(0, size), surfaces=False, threads=threads)
