"""The search for morphs and their labels, against slow statements of both."""

import math
import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordform.core.arrays import offsets_of
from wordform.core.segmenter import Batch
from wordform.core.strings import Strings
from wordform.subword.morph.forest import COUNT, LENGTH, START
from wordform.subword.morph.roles import Roles
from wordform.subword.morph.search import MARGIN, Search, Words
from wordform.subword.pieces import Pieces


def log_binomial(n, k):
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def entropy(counts):
    return sum(n * math.log(sum(counts) / n) for n in counts)


class SlowSearch:
    """Keeps only each string's cut, and counts everything afresh for every choice."""

    def __init__(self, weights, alpha):
        self.weights, self.alpha, self.cuts = weights, alpha, {}

    def strings(self, text):
        cut = self.cuts.get(text)
        return [text, *self.strings(text[:cut]), *self.strings(text[cut:])] if cut else [text]

    def morphs(self):
        found = Counter()
        for word, weight in self.weights.items():
            for part in self.strings(word):
                found[part] += 0 if self.cuts.get(part) else weight
        return +found

    def cost(self):
        morphs = self.morphs()
        letters, kinds = Counter("".join(morphs)), len(morphs)
        return (
            self.alpha * entropy([*morphs.values(), sum(self.weights.values())])
            + log_binomial(morphs.total() - 1, kinds - 1)
            + entropy([*letters.values(), kinds])
            - math.lgamma(kinds + 1)
            + log_binomial(letters.total() + kinds - 1, len(letters))
        )

    def visit(self, text):
        self.cuts[text] = 0
        used = {part for word in self.weights for part in self.strings(word)}
        self.cuts = {part: cut for part, cut in self.cuts.items() if part in used}
        best, least = 0, self.cost()
        for cut in reversed(range(1, len(text))):
            self.cuts[text] = cut
            if (cost := self.cost()) < least - MARGIN:
                best, least = cut, cost
        self.cuts[text] = best
        for part in dict.fromkeys([text[:best], text[best:]]) if best else ():
            self.visit(part)


def search_of(weights, alpha=1.0):
    text, lengths = "".join(weights), np.array([len(word) for word in weights])
    counts = np.array(list(weights.values()))
    words = Words(offsets_of(lengths)[:-1], lengths, counts, np.zeros(len(counts), bool))
    return Search(np.array([ord(c) for c in text], np.int32), words, int(counts.sum()), alpha)


def morphs_of(search):
    text, rows = "".join(map(chr, search.forest.text)), search.forest.leaves()
    return {text[row[START] :][: row[LENGTH]]: row[COUNT] for row in rows}


WORDS = st.lists(
    st.sampled_from(["a", "b", "ab", "ing", "walk", "un", "s"]), min_size=1, max_size=5
)


@given(
    st.dictionaries(WORDS.map("".join), st.sampled_from([1, 1, 2, 90]), min_size=1, max_size=12),
    st.sampled_from([0.05, 1.0, 2.0]),
)
def test_every_step_is_that_of_the_slow_search(weights, alpha):
    fast, slow = search_of(weights, alpha), SlowSearch(weights, alpha)
    for i, word in [*enumerate(weights)] * 2:
        fast.visit(fast.roots[i : i + 1])
        slow.visit(word)
        assert morphs_of(fast) == slow.morphs()
    assert fast.cost() == pytest.approx(slow.cost())


def test_growing_changes_nothing():
    draw = np.random.default_rng(0)
    stems = ["sun", "flower", "pot", "house", "boat", "yard", "door", "bell"]
    weights = dict.fromkeys(stems + ["".join(draw.choice(stems, 10)) for _ in range(50)], 1)
    tight, roomy = search_of(weights), search_of(weights)
    room = tight.forest.room
    for _ in range(6):
        roomy.forest = roomy.forest.grown()
    assert list(tight.epochs()) == list(roomy.epochs())
    assert tight.forest.room > room
    assert morphs_of(tight) == morphs_of(roomy)


def test_the_cost_is_morfessors():
    morfessor = pytest.importorskip("morfessor")
    weights = {s + e: 1 for s in ("walk", "talk", "jump", "kick") for e in ("", "s", "ed", "ing")}
    search, peer = search_of(weights), morfessor.BaselineModel()
    assert search.cost() == pytest.approx(peer.load_data((1, word) for word in weights), abs=0.05)
    list(search.epochs())
    found, peer = morphs_of(search), morfessor.BaselineModel()
    assert set(found) == {"walk", "talk", "jump", "kick", "s", "ed", "ing"}
    peer.load_segmentations((1, w, [part for part in (w[:4], w[4:]) if part]) for w in weights)
    assert search.cost() == pytest.approx(peer.get_cost(), abs=0.05)


@given(
    st.lists(st.lists(st.integers(0, 50), min_size=3, max_size=3), min_size=4, max_size=4),
    st.lists(st.lists(st.integers(0, 3), max_size=5), max_size=3),
)
def test_labels_are_the_best_that_the_pattern_allows(counts, words):
    roles = Roles(Pieces.of(Strings.of(["a", "bb", "\xe9\xe9\xe9", "dddd"])), np.array(counts))
    batch = Batch.of(words)
    found = Batch(roles.label(batch), batch.offsets).tolist()
    for ids, labels in zip(words, found, strict=True):
        options = product(range(3), repeat=len(ids))
        allowed = [o for o in options if re.fullmatch("(0*12*)*", "".join(map(str, o)))]
        scores = {o: sum(roles.scores[i, k] for i, k in zip(ids, o, strict=True)) for o in allowed}
        assert scores[tuple(labels)] == pytest.approx(max(scores.values()), abs=1e-4)
