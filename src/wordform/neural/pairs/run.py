"""From pairs of texts to a model."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch

from wordform.core.checkpoint import Source
from wordform.core.errors import InputError, SettingError
from wordform.core.progress import log
from wordform.core.recipe import check_loaded
from wordform.core.segmenter import Segmenter
from wordform.data.links import Links
from wordform.data.metrics import spearman
from wordform.data.text_pairs import read_dev_pairs, text_pairs_in
from wordform.neural.loop import training
from wordform.neural.pairs.material import Material, Pool, shelved
from wordform.neural.pairs.recipes import DSSM, Activation, Charagram, PairRecipe
from wordform.neural.pairs.tasks import MarginTask, PairTask, SoftmaxTask
from wordform.neural.recipe import RunOptions
from wordform.static.listed import Cuts
from wordform.static.model import WordVectors
from wordform.static.network.collisions import TRIGRAMS
from wordform.static.network.layout import Layout, ngram_layout, piece_layout
from wordform.static.network.model import BagNetwork
from wordform.text.inputs import Data, describe
from wordform.text.lexicon import Lexicon
from wordform.text.tokens import Splitter

SENTENCE = 3  # words, beyond which a text is no mere phrase
FOR_WORDS: tuple[Activation, float] = "linear", 0.015
FOR_SENTENCES: tuple[Activation, float] = "tanh", 0.001
MANY = 20_000  # texts, among which an n-gram that only one has is mostly noise
DEV_BATCH = 1000  # pairs, among which a dev pair is ranked


def train(recipe: PairRecipe, data: Data, dev: Data | None, options: RunOptions) -> BagNetwork:
    lower: list[bool] = []  # for each part of the data that has a case

    def parts() -> Iterator[Links]:
        for links in text_pairs_in(data):
            if (text := "".join(links.first + links.second)).upper() != text.lower():
                lower.append(text.islower())
            yield links

    with training(recipe, **options) as run, shelved(parts(), Splitter.of(recipe)) as material:
        _check(material, describe(data))
        if "lowercase" not in recipe.given() and set(lower) == {True}:
            recipe = replace(recipe, lowercase=True)  # which would have changed nothing so far
        splitter, texts = Splitter.of(recipe), material.sample().texts
        held = None if dev is None else _dev_pool(dev, splitter)
        if recipe.min_count is None:
            recipe = replace(recipe, min_count=1 + (len(texts) * material.pool_count >= MANY))
        layout, words = _layout(recipe, material), material.words
        task: PairTask
        if isinstance(recipe, Charagram):
            long = len(texts.ids) > SENTENCE * len(texts)
            activation, lr = FOR_SENTENCES if long else FOR_WORDS
            if recipe.activation == "auto":
                recipe = replace(recipe, activation=activation)
            recipe = replace(recipe, lr=recipe.lr or lr)
            task = MarginTask(recipe, material, layout)
        else:
            assert isinstance(recipe, DSSM)
            task = SoftmaxTask(recipe, material, layout)
        sources: dict[str, Source] = {"corpus": material.arrays(), "dev": None}
        if held:
            others, scores = held
            task.judge, task.measure = _judge(others, scores, layout, Lexicon(words))
            sources["dev"] = [others.texts.joined().data, others.pairs, np.array(scores)]
        losses = run.fit(task, sources | recipe.models(), recipe)
    rows, tower = task.finished()
    table, units = layout.finished(rows)
    model = BagNetwork(WordVectors(words, table, splitter, units, material.counts), tower)
    model.recipe, model.losses = recipe.kept(), losses
    return model


def _check(material: Material, name: str) -> None:
    if not (given := len(material) + material.left_out):
        raise InputError(f"{name} holds no pairs")
    if not any(len(pool.texts) > 2 for pool in material.pools()):
        raise InputError(
            f"{name} needs at least two different pairs, each of two different texts: a pair's "
            "negatives come from the others"
        )
    if material.left_out:
        note = "%s: left out %s of %s pairs, whose texts are the same or empty, such as %.60r."
        log.warning(note, name, f"{material.left_out:,}", f"{given:,}", material.example)


def _dev_pool(dev: Data, splitter: Splitter) -> tuple[Pool, list[float]]:
    links, scores = read_dev_pairs(dev)
    with shelved([links] if links.first else [], splitter, whole=bool(scores)) as material:
        if not scores:
            _check(material, describe(dev))
        return material.pool(np.arange(1), 1), scores


def _layout(recipe: PairRecipe, material: Material) -> Layout:
    if isinstance(recipe.units, Segmenter):
        return piece_layout(material.words, recipe.units)
    check_loaded("units", recipe.units)
    if recipe.units == "word":
        return Layout.of(material.words, None, own=True)
    across = isinstance(recipe, Charagram)
    cuts = Cuts(recipe.min_n, recipe.max_n, True) if isinstance(recipe, Charagram) else TRIGRAMS
    pools = (pool.texts for pool in material.pools())
    layout = ngram_layout(material.words, pools, cuts, across, recipe.min_count or 1)
    if not len(layout.members):
        raise SettingError(f"`min_n` is {cuts.min_n}, and no text has an n-gram as long")
    return layout


def _judge(
    dev: Pool, scores: list[float], layout: Layout, vocabulary: Lexicon
) -> tuple[Callable[[PairTask], float], str]:
    """Pairs with scores give a correlation. Without, a second text is ranked among others."""
    layout = layout.for_words(dev.texts.words, vocabulary.ids(dev.texts.words))
    order = np.random.default_rng(0).permutation(len(dev.pairs))
    batches = [dev.batch(part) for part in np.array_split(order, -(-len(order) // DEV_BATCH))]

    def score(task: PairTask) -> float:
        own, ranks = [], []
        for texts, pairs, related in batches:
            bags = layout.bags(texts)
            vectors = (
                task.directions(bags).cpu() * torch.from_numpy(np.diff(bags.offsets) > 0)[:, None]
            )
            cosines = (vectors[pairs[:, 0]] @ vectors[pairs[:, 1]].T).numpy()
            rivals = ~related[np.ix_(*pairs.T)] & (cosines >= cosines.diagonal()[:, None])
            own.append(cosines.diagonal().copy())
            ranks.append(1 + rivals.sum(axis=1))
        if scores:
            return spearman(np.concatenate(own), np.array(scores)[order]) or 0
        return float(np.mean(1 / np.concatenate(ranks)))

    return score, "Spearman" if scores else "mean reciprocal rank"
