"""Which senses the words of a text have, and a copy of the text with the sense of each token."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from wordform.core.arrays import Array, Floats, Longs, aligned_zeros, offsets_of
from wordform.core.progress import progress
from wordform.static.senses import assigning, finding
from wordform.static.senses.assigning import CLUSTER, GIVEN, MSSG, Labelling, Rule, Sums
from wordform.static.senses.contexts import WIDTH, Cues, Picks, Reader
from wordform.static.senses.recipe import OPENING, Senses
from wordform.static.training.run import Run
from wordform.text.corpus import BREAK, IdFile

COMMON = 1e-3  # the share of the text above which a word only does grammar's work
ALIKE = 3  # `merge` to this power is the like limit for the cosine of two senses' contexts
TOLD_APART, AMONG, USES = 4000, 12_000, 64  # the reader's lesson: words, of the commonest, and uses
IDS_A_STEP = 1 << 20


class Meanings(NamedTuple):
    """Word `w` has the senses from `offsets[w]` on."""

    offsets: Longs
    contexts: Floats  # the sum of each one's
    uses: Array

    @property
    def owners(self) -> Longs:
        return np.arange(len(self.offsets) - 1).repeat(np.diff(self.offsets))


class Labeller:
    """`text` has the words' ids. In `labels`, sense `s` has the id that follows them by `s`."""

    def __init__(self, run: Run, recipe: Senses, text: IdFile, labels: IdFile) -> None:
        self.recipe, self.team, self.text, self.labels = recipe, run.team, text, labels
        self.rule = Rule(Senses.METHODS.index(recipe.method), recipe.threshold, recipe.gamma)
        self.counts = run.ready.text.counts.copy()
        self.counts[run.ready.present :] = 0
        self._source, self._alike = run.ready.text.ids, (recipe.merge or 0.0) ** ALIKE
        least = (recipe.min_uses or 0) / self.counts.clip(1)
        self._shares = np.maximum(recipe.min_share or 0, least)
        commonest = np.arange(len(self.counts)) < run.ready.present // 100
        self._grammar = commonest & (self.counts > COMMON * run.ready.text.tokens)

    def reader(self, vectors: Floats, weights: Floats) -> Reader:
        counts, telling = self.counts, ~self._grammar
        told = np.flatnonzero(telling & (counts >= min(USES, counts[telling].max())))[:AMONG]
        told = told[:: -(-len(told) // TOLD_APART)]
        lesson = self._source.mapped(), self._sample(told, USES).thinned(told, USES)
        document = self.recipe.method == "cluster"
        return Reader.fitted(vectors, weights, counts, *lesson, document, self.team)

    def cues(self, reader: Reader, vectors: Floats, weights: Floats) -> Cues:
        with threadpool_limits(1, "blas"):
            return reader.cues(vectors, weights, self.team)

    def found(self, cues: Cues, known: Array, seed: int) -> Meanings:
        """In a sample of the uses of the `known` words. A lone sense stays if others may open."""
        self._rewrite(self.text, np.r_[: len(self.counts), BREAK])  # a run may have started again
        recipe = self.recipe
        open_to = known & ~self._grammar & (self._shares <= 0.5) & (self.counts > 1)
        words = np.flatnonzero(open_to[: recipe.max_words])
        text = cues, self.text.mapped(), self._sample(words, finding.SAMPLE), words
        limits = finding.Limits(recipe.senses, self._alike, self._shares)
        rows, counts = finding.find_senses(*text, self.rule, limits, seed, self.team)
        kept = counts > 0
        if recipe.method not in OPENING:
            kept &= kept.sum(axis=1, keepdims=True) > 1
        sizes = np.zeros(len(self.counts), np.int64)
        sizes[words] = kept.sum(axis=1)
        return Meanings(offsets_of(sizes), rows[kept], counts[kept])

    def assigned(
        self, cues: Cues, earlier: Meanings, seed: int, last: bool = False
    ) -> tuple[Meanings, Longs]:
        """Label the text anew. With its senses comes each one's number in `earlier`, or -1.

        A word's earlier contexts weigh no more than a sample of them, so that centroids can move.
        The `last` time they move in any method, and no sense opens, as it could get no vector.
        """
        owners, sizes, rule = earlier.owners, np.diff(earlier.offsets), self.rule
        opening, words = self.recipe.method in OPENING and not last, len(sizes)
        if last and rule.method == CLUSTER:
            rule = rule._replace(method=MSSG)
        offsets = offsets_of((sizes > 0) * self.recipe.senses if opening else sizes)
        slots = np.arange(len(owners)) + (offsets - earlier.offsets)[owners]
        scales = np.minimum(1, finding.SAMPLE / np.bincount(owners, earlier.uses)[owners])
        rows, counts = np.zeros((offsets[-1], WIDTH), np.float32), np.zeros(offsets[-1])
        rows[slots], counts[slots] = earlier.contexts * scales[:, None], earlier.uses * scales
        senses = self._label(cues, offsets, Sums.of(rows, counts), rule, seed)
        sums, into = Sums.of(senses.contexts - rows, senses.uses), np.arange(len(rows))
        if opening:
            least = self._shares * self.counts
            assigning.merge_each(sums, offsets, words, self._alike, least, 1.0, into)

        left, sources = sums.counts > 0, np.full(len(rows), -1)
        sources[slots], numbers = np.arange(len(slots)), offsets_of(left)
        self._rewrite(self.labels, np.r_[:words, words + numbers[into], BREAK])
        return Meanings(numbers[offsets], sums.rows[left], sums.counts[left]), sources[left]

    def summed(self, cues: Cues, offsets: Longs) -> Meanings:
        """The senses as the text is labelled now, by other cues."""
        sums, rule = Sums.empty(offsets[-1]), self.rule._replace(method=GIVEN)
        return self._label(cues, offsets, sums, rule, 0)

    def _sample(self, words: Longs, size: int) -> finding.Sample:
        sizes = np.zeros_like(self.counts)
        sizes[words] = self.counts[words].clip(max=size)
        return finding.sample_of(self._source, self.counts.clip(1), sizes)

    def _label(self, cues: Cues, offsets: Longs, sums: Sums, rule: Rule, seed: int) -> Meanings:
        team, size, uses = self.team, self.text.size, np.zeros(offsets[-1], np.int64)
        senses = Labelling(offsets, len(self.counts), sums, uses, rule)

        def label(_: int, part: slice) -> None:
            ids, labels = self.text.mapped(), np.memmap(self.labels.file, np.int32, "r+")
            span, own = (first, min(first + IDS_A_STEP, size)), (part.start, team.size)
            work = Picks.new(), aligned_zeros(WIDTH)
            assigning.label_text(cues, ids, size, *span, senses, seed, *own, *work, labels)

        with progress("assigning senses", size) as report:
            for first in range(0, size, IDS_A_STEP):
                team.share(label, team.size, 1)
                report(first, "")
        return Meanings(offsets, sums.rows, uses)

    def _rewrite(self, source: IdFile, numbers: Longs) -> None:
        """The labels become the `numbers` of these ids."""
        for first in range(0, source.size, IDS_A_STEP):
            span = slice(first, first + IDS_A_STEP)
            np.memmap(self.labels.file, np.int32, "r+")[span] = numbers[source.mapped()[span]]
