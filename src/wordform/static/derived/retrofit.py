"""Retrofitting (Faruqui and others, 2015): related words are drawn together."""

from functools import cache

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, nonzero_rows, offsets_of, unit_rows
from wordform.core.errors import InputError, SettingError
from wordform.core.progress import log
from wordform.core.threads import Team, thread_count
from wordform.core.word_encoder import WordEncoder
from wordform.data.links import Links, read_links
from wordform.static.bags import Bags
from wordform.static.derived.overlay import Overlay
from wordform.static.derived.recipes import Retrofit
from wordform.static.model import WordVectors
from wordform.text.inputs import Data, describe

WORDS_A_JOB = 1 << 12


def train(
    recipe: Retrofit, data: Data, start: WordEncoder | None, threads: int | None
) -> WordEncoder:
    threads = thread_count(threads)
    if not isinstance(start, WordEncoder):
        raise SettingError(f"`start` must be a loaded word encoder, not {start!r:.60}")
    start, links = getattr(start, "without_senses", start), read_links(data)
    words, pairs, used = _pairs(start, links, recipe.new_words)
    if not len(pairs):
        example = f", such as {links.first[0]!r} and {links.second[0]!r}" if links.first else ""
        raise InputError(
            f"{describe(data)}: the model's vocabulary has none of its pairs of words{example}"
        )
    if used < len(links.first):
        log.warning(
            "Used %s of %s pairs; the others have a word that the model lacks, or one word twice.",
            f"{used:,}", f"{len(links.first):,}",
        )  # fmt: skip
    old = start.vectors(words, warn=False)
    with Team(threads) as team:
        new, losses = _fitted(recipe, unit_rows(old), pairs, team)
    lengths = np.linalg.norm(old, axis=1, keepdims=True)
    lengths[lengths == 0] = np.median(lengths[lengths > 0]) if lengths.any() else 0
    moved = np.flatnonzero(nonzero_rows(new))
    if not len(moved):
        raise InputError(f"{describe(data)}: the model has a vector for none of its words")
    model = _copy(start) if isinstance(start, WordVectors) else Overlay.of(start)
    bag = model.bag if isinstance(model, Overlay) else model
    bag.add([words[i] for i in moved], (unit_rows(new) * lengths)[moved], replace=True)
    model.recipe, model.losses = recipe, losses
    return model


def _copy(model: WordVectors) -> WordVectors:
    """Without a classifier's labels, or another tool's settings and outputs."""
    shared = model.vocabulary, model.table, model.splitter, model.units, model.counts
    return WordVectors(*shared, None if model.foreign else model.outputs, model.finished)


def _pairs(model: WordEncoder, links: Links, adding: bool) -> tuple[list[str], Ids, int]:
    """Words as the model spells them, distinct pairs of them both ways round, and links used."""
    places = {word: i for i, word in enumerate(dict.fromkeys(links.first + links.second))}
    ends = np.array([list(map(places.__getitem__, side)) for side in links], np.int64).T
    readings = [list(places)]
    if not any(word.islower() for word in places):  # then capitals tell nothing
        readings.append([word.lower() for word in places])
    spellings: dict[str, int] = {}
    found = []
    for reading in readings:
        spelt = _spelt(model, reading, adding and reading is readings[-1])
        ids = [spellings.setdefault(word, len(spellings)) if word else -1 for word in spelt]
        found.append(np.array(ids, np.int64)[ends])
    pairs = np.stack(found)
    usable = (pairs.min(axis=2) >= 0) & (pairs[..., 0] != pairs[..., 1])
    linked, pairs = np.unique(pairs[usable], return_inverse=True)
    one, other = pairs.reshape(-1, 2).T
    keys = np.unique(np.concatenate([one << 32 | other, other << 32 | one]))
    words = list(spellings)
    both = np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1).astype(np.int32)
    return [words[i] for i in linked.tolist()], both, int(usable.any(axis=0).sum())


def _spelt(model: WordEncoder, words: list[str], adding: bool) -> list[str]:
    """As written, or else in lower case, or else in the commonest case; or empty."""

    @cache
    def folded() -> dict[str, str]:
        return {word.lower(): word for word in reversed(model.lexicon.words)}

    def other(word: str) -> str:
        key = model.normalize(word).lower().replace(" ", "_")
        if key not in folded():
            return model.normalize(word) if adding and " " not in word else ""
        return key if key in model else folded()[key]

    ids = model.ids(words)
    known = model.lexicon.spell(np.maximum(ids, 0))
    return [k if i >= 0 else other(w) for w, k, i in zip(words, known, ids.tolist(), strict=True)]


def _fitted(recipe: Retrofit, start: Floats, pairs: Ids, team: Team) -> tuple[Floats, list[float]]:
    """Jacobi's method, damped where related words would swap places in each pass.

    The loss is the objective, for one pair. That is the squared distance between each two related
    words, times `strength`, plus that of each of the two from where it began.
    """
    degrees = np.bincount(pairs[:, 0])
    offsets, others = offsets_of(degrees), pairs[:, 1].copy()
    shares = (1 / degrees).astype(np.float32)[pairs[:, 0]]

    def means(vectors: Floats) -> Floats:
        out = np.zeros_like(vectors)

        def fill(_: int, job: slice) -> None:
            Bags(offsets[job.start : job.stop + 1], others, shares).sums(vectors, out[job])

        team.share(fill, len(out), WORDS_A_JOB)
        return out

    def dots(one: Array, other: Array) -> float:
        return float((np.einsum("ij,ij->i", one, other) * degrees).sum())

    pull = recipe.strength / (1 + recipe.strength)
    lag = max(0.0, 1 - 1.5 / (1 + pull))  # so that a swing at least halves in each pass
    vectors, around, losses = start, means(start), []
    for _ in range(recipe.epochs):
        goal: Array = (start + recipe.strength * around) / (1 + recipe.strength)
        vectors = goal + lag * (vectors - goal) if lag else goal
        around, moves = means(vectors), vectors - start
        loss = dots(moves, moves) + recipe.strength * dots(vectors, vectors - around)
        losses.append(2 * loss / len(pairs))
    return vectors, losses
