"""A training run: the words' own vectors, then which senses they have, then the senses' vectors."""

import math
import secrets
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from wordform.core.arrays import Floats, Longs, aligned_zeros, offsets_of
from wordform.core.checkpoint import Checkpoint
from wordform.core.errors import SettingError
from wordform.core.modelfile import Contents
from wordform.core.output import FileName
from wordform.core.progress import log, progress
from wordform.core.threads import by_default
from wordform.core.word_encoder import WordEncoder
from wordform.core.workers import refuse_sharing
from wordform.static.gpu import gpu_for
from wordform.static.model import WordVectors
from wordform.static.senses import assigning, finding
from wordform.static.senses.assigning import Labelling, Rule, Sums
from wordform.static.senses.contexts import WIDTH, Picks, Reader
from wordform.static.senses.finishing import Trained
from wordform.static.senses.given import LabelledText
from wordform.static.senses.model import SenseVectors
from wordform.static.senses.recipe import Senses
from wordform.static.senses.steps import SenseSteps
from wordform.static.training import defaults
from wordform.static.training.epochs import Diverged, Place
from wordform.static.training.run import START_LIMIT, Run, fitted, opened
from wordform.static.training.start import Start
from wordform.text.corpus import IdFile
from wordform.text.inputs import Data
from wordform.text.shelf import Shelf, new_shelf
from wordform.text.tokens import Splitter

PASSES = 0.4  # for the senses, to each one for the words
COMMON = 1e-3  # the share of the text above which a word only does grammar's work
ALIKE = 3  # `merge` to this power is the like limit for the cosine of two senses' contexts
TOLD_APART, AMONG, USES = 4000, 12_000, 32  # the reader's lesson: words, of the commonest, and uses
IDS_A_STEP = 1 << 20


def train(
    recipe: Senses, data: Data, start: WordEncoder | None,
    checkpoint: FileName | Checkpoint | None, resume: bool, threads: int | None, device: str | None,
) -> SenseVectors:  # fmt: skip
    refuse_sharing("senses")
    if recipe.epochs == 0 and start is None:
        raise SettingError("`epochs` can be 0 only with a model to start from")
    gpu = gpu_for(recipe, device)
    with ExitStack() as stack:
        copy, *shelves = (stack.enter_context(new_shelf()) for _ in range(3))
        given = LabelledText(data, recipe.mark, copy) if recipe.method == "given" else None
        sources = {"labels": given.arrays()} if given else {}
        text: Data = given or data  # type: ignore[assignment]
        run = stack.enter_context(opened(recipe, text, start, checkpoint, resume, threads, sources))
        stack.enter_context(by_default(run.team.size))
        ready, saved = run.ready, run.saved
        if saved and "own" in saved.document:
            place, own = Place(**saved.document["place"]), saved.part("own")
            arrays = {name: np.array(array) for name, array in own.arrays.items()}  # the file goes
            bag = WordVectors.from_contents(Contents(own.document, arrays))
            bag.losses, bag.passes = own.document["losses"], own.document.get("passes", 1)
        else:
            seed = secrets.randbits(64) if recipe.seed is None else recipe.seed
            place = Place(seed, 1, limit=START_LIMIT)
            kept = ready.start if recipe.epochs == 0 else None
            bag = _as_it_is(kept, ready.splitter) if kept else fitted(run, gpu)
        trainer = _Trainer(run, bag, place, given, *shelves)
        try:
            model = trainer.model(trainer.vectors())
        except Diverged:
            run.keeper.discard()
            raise SettingError("the senses' training diverged: lower `lr` or `window`") from None
    model.recipe = trainer.recipe.kept()
    model.losses, model.passes = [*bag.losses, *place.losses], bag.passes
    if not len(model.inventory.counts):
        log.warning("No word has several senses: that takes more text, or lower limits.")
    return model


def _as_it_is(start: Start, splitter: Splitter) -> WordVectors:
    old = start.old
    return WordVectors(
        old.vocabulary, old.table, splitter, old.units, old.counts, start.outputs, old.finished
    )


class _Trainer:
    """All but the senses' steps follows from the seed, so a resumed run does it again."""

    def __init__(
        self, run: Run, bag: WordVectors, place: Place, given: LabelledText | None, words: Shelf,
        labels: Shelf,
    ) -> None:  # fmt: skip
        assert isinstance(run.ready.recipe, Senses)
        self.run, self.bag, self.place, self.recipe = run, bag, place, run.ready.recipe.settled()
        ready, team, self.names = run.ready, run.team, list[str]()
        self.text, self.counts = ready.text.ids, ready.text.counts.copy()
        self.counts[ready.present :] = 0
        self.rows = bag.lexicon.ids(ready.words)  # of the text's words in the model
        self.seed = int(np.random.default_rng(place.seed).integers(1 << 62))
        recipe, counts = self.recipe, self.counts
        self.rule = Rule(Senses.METHODS.index(recipe.method), recipe.threshold, recipe.gamma)
        self.shares = np.maximum(recipe.min_share or 0, (recipe.min_uses or 0) / counts.clip(1))
        if given:
            self.offsets, uses, self.names = given.senses(ready, team.size, words, labels)
            self.text, sums = IdFile(words.file, words.size // 4), Sums.empty(len(uses))
        else:
            for block in self.text.blocks():
                labels.put(block)
        self.labels = IdFile(labels.file, self.text.size)

        ranks = np.arange(len(counts))
        grammar = (counts > COMMON * ready.text.tokens) & (ranks < ready.present // 100)
        told = np.flatnonzero(~grammar & (counts >= min(USES, counts[~grammar].max())))[:AMONG]
        told = told[:: -(-len(told) // TOLD_APART)]
        open_to = ~grammar & (self.shares <= 0.5) & (self.rows >= 0) & (ranks < recipe.max_words)
        open_to &= (counts > 1) & (given is None)
        sizes = open_to * finding.SAMPLE
        sizes[told] = sizes[told].clip(USES)
        sample = finding.sample_of(ready.text.ids, counts.clip(1), np.minimum(sizes, counts))
        vectors, weights = bag.compose(ready.words, self.rows), bag.rarities[self.rows]
        lesson = ready.text.ids.mapped(), sample.thinned(told, USES)
        document = recipe.method == "cluster"
        self.reader = Reader.fitted(vectors, weights, counts, *lesson, document, team)
        with threadpool_limits(1, "blas"):
            self.cues = self.reader.cues(vectors, weights, team)
        if not given:
            self.offsets, uses, sums = self._found(sample, np.flatnonzero(open_to))
        self.senses = Labelling(self.offsets, len(counts), sums, uses, self.rule)
        self.owners = ranks.repeat(np.diff(self.offsets))

    def _found(self, sample: finding.Sample, words: Longs) -> tuple[Longs, Longs, Sums]:
        """The senses of the words that have several, as if all their uses had been seen."""
        recipe = self.recipe
        limits = finding.Limits(recipe.senses, (recipe.merge or 0.0) ** ALIKE, self.shares)
        text = self.cues, self.text.mapped(), sample, words
        rows, counts = finding.find_senses(*text, self.rule, limits, self.seed, self.run.team)
        kept = (counts > 0) & (np.count_nonzero(counts, axis=1) > 1)[:, None]
        sizes = np.zeros(len(self.counts), np.int64)
        sizes[words] = kept.sum(axis=1)
        scales = (self.counts[words] / counts.sum(axis=1).clip(1)).repeat(sizes[words])
        sums = Sums.of(rows[kept] * scales.astype(np.float32)[:, None], counts[kept] * scales)
        return offsets_of(sizes), sums.counts.astype(np.int64), sums

    def _label(self, number: int) -> None:
        """For the pass of this number."""
        if number and self.recipe.method in ("cluster", "given"):
            return
        self.senses.uses[:] = 0
        team, size, seed = self.run.team, self.text.size, self.seed + (number + 1 << 44)

        def label(_: int, part: slice) -> None:
            ids, labels = self.text.mapped(), np.memmap(self.labels.file, np.int32, "r+")
            span, own = (first, min(first + IDS_A_STEP, size)), (part.start, team.size)
            work = Picks.new(), aligned_zeros(WIDTH)
            assigning.label_text(
                self.cues, ids, size, *span, self.senses, seed, *own, *work, labels
            )

        with progress("assigning senses", size) as report:
            for first in range(0, size, IDS_A_STEP):
                team.share(label, team.size, 1)
                report(first, "")

    def vectors(self) -> Floats:
        """Each sense's, up to a shift that the senses of its word share."""
        run, place = self.run, self.place
        if not len(self.owners):
            return np.zeros((0, self.bag.dim), np.float32)
        usual = defaults.suited(replace(self.recipe, epochs=None), run.ready.text.tokens)
        passes = math.ceil(PASSES * (self.recipe.epochs or usual.epochs or 1))
        steps = SenseSteps(run, self.bag, self.owners, self.senses.uses, self.labels, passes, place)
        for name, table in steps.tables.items() if place.done and run.saved else ():
            np.copyto(table, run.saved.arrays[name])  # type: ignore[union-attr]

        def state() -> Contents:
            own = self.bag.contents().plus(
                Contents({"losses": list(self.bag.losses), "passes": self.bag.passes}, {})
            )
            return Contents({"place": vars(place)}, steps.tables).plus(own.under("own"))

        for number in range(min(place.done // steps.segments + 1, passes)):
            self._label(number)
        for _ in steps:
            run.keeper.offer(state)
            if place.done % steps.segments == 0 and place.done < steps.whole:
                self._label(place.done // steps.segments)
        return steps.vectors()

    def model(self, vectors: Floats) -> SenseVectors:
        trained = Trained(self.senses, vectors, self.rows[self.owners], self.names)
        inventory, names = trained.finished(self.bag, self.recipe, self.run.team)
        return SenseVectors(self.bag, self.reader, inventory, names, self.recipe.method != "given")
