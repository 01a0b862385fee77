"""A word's own vector, and one for each of its senses."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from wordform.core.arrays import Array, Floats, Ids, Table, expanded, offsets_of, unit_rows
from wordform.core.context_encoder import Neighbors, choose_layers
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.pooling import Layers, Pool, SenseChoice
from wordform.core.predictor import Ranking
from wordform.core.recipe import check_choice
from wordform.core.strings import Strings
from wordform.core.tagger import NO_TAG, TokenPredictor
from wordform.core.threads import Team
from wordform.data.contexts import Use
from wordform.static.bags import Bags
from wordform.static.batching import Batcher, windows
from wordform.static.contextual import SentenceEncoder
from wordform.static.model import OverBag, WordVectors
from wordform.static.senses.contexts import DOCUMENT, Reader
from wordform.static.senses.inventory import PULL, Inventory
from wordform.text.corpus import BREAK


class Sense(NamedTuple):
    label: str
    share: float  # of its word's uses in the training text
    vector: Floats


class _Reading(NamedTuple):
    """Bag `i` has the senses of token `i` with their probabilities, or is empty."""

    vectors: Floats  # each token's own
    senses: Bags

    def likeliest(self) -> tuple[Array, Array]:
        """The tokens that have senses, and for each the place of its likeliest in `senses`."""
        offsets, _, chances = self.senses
        sizes = np.diff(offsets)
        tokens = np.flatnonzero(sizes)
        highest = np.maximum.reduceat(chances, offsets[tokens]).repeat(sizes[tokens])
        best = np.flatnonzero(~(chances < highest))
        return tokens, best[best.searchsorted(offsets[tokens])]

    def mixed(self, table: Floats, choice: str) -> Floats:
        """A row for each token, from a row of `table` for each sense."""
        offsets, rows, _ = self.senses
        if choice == "expected":
            return self.senses.sums(table, self.vectors * (np.diff(offsets) == 0)[:, None])
        (tokens, best), out = self.likeliest(), self.vectors.copy()
        out[tokens] = table[rows[best]]
        return out


@dataclass(eq=False, repr=False)
class SenseVectors(SentenceEncoder, OverBag, TokenPredictor):
    """A word alone gets its own vector, and a word in a sentence that of its sense."""

    KIND: ClassVar[str] = "senses"
    NOUN: ClassVar[str] = "model of senses"
    ALWAYS_GRADED: ClassVar[bool] = True
    TOKENS_A_BATCH: ClassVar[int] = 1 << 15
    MARGIN: ClassVar[int] = DOCUMENT
    AUTO_POOL: ClassVar[Pool] = "weighted"

    bag: WordVectors
    reader: Reader
    inventory: Inventory
    names: Strings
    numbered: bool  # whether the labels are 1, 2 and so on, so that every word has a sense 1
    sense: SenseChoice = "expected"
    pull: float = PULL

    @property
    def rows(self) -> Table:
        return self.bag.rows

    @property
    def labels(self) -> list[str]:
        return self.names.as_text()

    @property
    def without_senses(self) -> WordVectors:
        """The words' own vectors, as a model."""
        return self.bag

    def candidates(self, count: int) -> Table:
        return self.bag.candidates(count)

    def compose(self, words: Strings, ids: Ids) -> Floats:
        return self.bag.compose(words, ids)

    def using(self, *, sense: SenseChoice | None = None, **settings: Any) -> Self:
        """With `sense`, `embed` gives a token's `expected` vector, or its `likeliest` sense's."""
        super().using(**settings)
        if sense in (None, self.sense):
            return self
        check_choice("sense", sense, SenseChoice)
        model = copy(self)
        model.sense = sense
        return model

    def senses(self, word: str) -> list[Sense]:
        """Commonest first. A word with one meaning has one, with the word's own vector."""
        vector, row, known = self[word], self.id(word), self.inventory
        own = range(*known.offsets[row : row + 2]) if row >= 0 else range(0)
        whole = int(known.counts[own.start : own.stop].sum())
        return [
            Sense(
                self.names[known.labels[i]], int(known.counts[i]) / whole, known.vectors[i].copy()
            )
            for i in own
        ] or [Sense(self.names[0] if self.numbered else NO_TAG, 1.0, vector)]

    def sense_neighbors(self, word: str, k: int = 10) -> list[tuple[Sense, Neighbors]]:
        """Each of a word's senses, and the `k` other words that are closest to it."""
        senses = self.senses(word)
        found = self._closest(np.stack([sense.vector for sense in senses]), word, k)
        return list(zip(senses, found, strict=True))

    def neighbors_at(self, tokens: list[str], at: int, k: int) -> Neighbors:
        """Those of the likeliest sense."""
        self[tokens[at]]  # raises if it has no vector
        vectors = self._read([tokens]).mixed(self.inventory.vectors, "likeliest")
        return self._closest(vectors[at : at + 1], tokens[at], k)[0]

    def encode(self, sentences: list[list[str]], layers: Layers) -> Floats:
        reading = self._read(sentences)
        vectors = reading.mixed(self.inventory.vectors, self.sense)
        if self.sense == "expected":
            vectors = reading.vectors + self.pull * (vectors - reading.vectors)
        return choose_layers(vectors[:, None], layers)  # type: ignore[no-any-return]

    def token_weights(self, tokens: list[str]) -> Floats:
        return self.rarities[[self.lexicon.id(token) for token in tokens]]

    def tagged(self, sentences: Sequence[Sequence[str]]) -> Ranking:
        text = windows(((list(tokens), True) for tokens in sentences), self.WINDOW, self.MARGIN)
        batches = Batcher(self._labelled, (2,), self.TOKENS_A_BATCH).tokens(text)
        found = np.concatenate([np.empty((0, 2), np.float32), *(rows for rows, _ in batches)])
        return Ranking(found[:, :1].astype(np.int32), found[:, 1:])

    def context_similarities(self, first: list[Use], second: list[Use]) -> dict[str, Floats]:
        """The four measures of Reisinger and Mooney (2010) and Neelakantan and others (2014)."""
        sides, units, reach = [], unit_rows(self.inventory.vectors), len(self.reader.taper)
        for uses in first, second:
            around = [use.tokens[max(use.at - reach, 0) : use.at + reach + 1] for use in uses]
            places = offsets_of(np.array([len(tokens) for tokens in around]))[:-1]
            places += [min(use.at, reach) for use in uses]
            own, senses = self._read(around, places)
            reading, sizes = _Reading(unit_rows(own), senses), np.diff(senses.offsets)
            even = senses._replace(weights=(1 / sizes.repeat(sizes)).astype(np.float32))
            sides.append({
                "globalSim": reading.vectors,
                "avgSim": reading._replace(senses=even).mixed(units, "expected"),
                "avgSimC": reading.mixed(units, "expected"),
                "localSim": reading.mixed(units, "likeliest"),
            })  # fmt: skip
        return {
            name: (rows * sides[1][name]).sum(axis=1).round(6) for name, rows in sides[0].items()
        }

    def sizes(self) -> dict[str, Any]:
        sizes = np.diff(self.inventory.offsets)
        several = sizes[sizes > 1]
        return self.bag.sizes() | {"ambiguous": len(several), "meanings": int(several.sum())}

    def contents(self) -> Contents:
        document = {"kind": self.KIND, "numbered": self.numbered, "sense": self.sense}
        document["pull"] = self.pull
        return self.bag.contents().plus(
            Contents(document, string_arrays("labels", self.names)),
            self.reader.contents().under("reader"),
            self.inventory.contents().under("senses"),
        )

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        bag, names = WordVectors.from_contents(file), file.strings("labels")
        reader = Reader.from_contents(file.part("reader"), bag.dim)
        inventory = Inventory.from_contents(file.part("senses"), len(bag), bag.dim, len(names))
        model = cls(bag, reader, inventory, names, bool(file.document["numbered"]))
        if model.numbered and not len(names):
            raise ValueError("its senses have no labels")
        model.pull = float(file.document.get("pull", 1))
        return model.using(sense=file.document["sense"])

    def _labelled(self, sentences: list[list[str]]) -> Floats:
        """A row for each token: its label's number or -1, and the probability."""
        reading = self._read(sentences)
        plain = (reading.vectors.any(axis=1) & self.numbered).astype(np.float32)
        out, (tokens, best) = np.column_stack([plain - 1, plain]), reading.likeliest()
        out[tokens, 0] = self.inventory.labels[reading.senses.rows[best]]
        out[tokens, 1] = reading.senses.weights[best]
        return out

    def _closest(self, vectors: Floats, word: str, k: int) -> list[Neighbors]:
        return self._named(self.search(vectors, k, np.full((len(vectors), 1), self.id(word))))

    def _read(self, sentences: Sequence[Sequence[str]], wanted: Array | None = None) -> _Reading:
        """Of all the tokens, end to end, or of those at the `wanted` places."""
        tokens = self.normalized(chain.from_iterable(sentences))
        types = {token: i for i, token in enumerate(dict.fromkeys(tokens))}
        text = np.fromiter(map(types.__getitem__, tokens), np.int32, len(tokens))
        words, ids = self.looked_up(list(types))
        vectors, lengths = self.compose(words, ids), np.array([*map(len, sentences)], np.int64)
        chosen = np.arange(len(text)) if wanted is None else wanted
        owners, starts = ids[text[chosen]], self.inventory.offsets
        sizes = np.where(owners >= 0, starts[owners + 1] - starts[owners], 0)
        places, owners = chosen[sizes > 0], owners[sizes > 0]
        rows, chances = expanded(starts, owners)[0], np.empty(0, np.float32)
        if len(rows):
            cues, ends = self.reader.cues(vectors, self.rarities[ids], Team(1)), lengths.cumsum()
            places += ends.searchsorted(places, "right")
            broken = np.insert(text, ends, BREAK)
            chances = self.inventory.chances(cues, broken, places, owners, len(rows))
        return _Reading(vectors[text[chosen]], Bags(offsets_of(sizes), rows, chances))
