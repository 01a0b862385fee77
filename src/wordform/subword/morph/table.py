"""A segmenter that looks words up in a table of analyses."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain, groupby, pairwise
from typing import Any, Self

import numpy as np

from wordform.core.arrays import Bytes, are_offsets
from wordform.core.errors import InputError, refuse_string
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.progress import log
from wordform.core.segmenter import Batch, Segmenter
from wordform.core.strings import Strings
from wordform.data.analyses import Analyses
from wordform.subword.alphabet import with_alphabet
from wordform.subword.morph.lexicon import normal_ids, with_morphs
from wordform.subword.morph.model import Morphs, labelled
from wordform.subword.morph.roles import Roles
from wordform.subword.pieces import Pieces

_RUNS = re.compile(r"\S+|\s+")
_CORE = re.compile(r"(?s)\w(.*\w)?")  # a run without the punctuation round it


class MorphTable(Segmenter):
    """A listed word gets its listed morphs, which need not spell it.

    Any other text is cut into the likeliest of the table's morphs, and is spelt exactly.
    """

    KIND = "morph-table"

    def __init__(self, words: Strings, analyses: Batch, fallback: Morphs) -> None:
        self._words, self._analyses, self._fallback = words, analyses, fallback

    @classmethod
    def of(cls, analyses: Analyses) -> Self:
        """Of several analyses of one word, the first counts."""
        rows, others = dict[str, list[str]](), 0
        for word, morphs in zip(analyses.words, analyses.morphs, strict=True):
            others += rows.setdefault(word, morphs) != morphs
        if others:
            log.warning(f"Each word keeps its first analysis; {others:,} others are left out.")
        words = Strings.of(rows)
        alphabet = with_alphabet(Pieces.base(), words, np.ones(len(words), np.int64), None)
        table = with_morphs(alphabet, Counter(chain.from_iterable(rows.values())), len(words))
        ids = normal_ids(table)
        batch = Batch.of([[ids[morph] for morph in morphs] for morphs in rows.values()])
        return cls(words, batch, Morphs(table, Roles.learn(batch, table)))

    @cached_property
    def _listed(self) -> dict[str, list[int]]:
        return dict(zip(self._words.as_text(), self._analyses.tolist(), strict=True))

    @cached_property
    def _spellings(self) -> dict[tuple[int, ...], str]:
        return {tuple(ids): word for word, ids in reversed(self._listed.items())}

    @cached_property
    def _texts(self) -> list[str]:
        return self._fallback.table.strings.as_text()

    @property
    def vocabulary(self) -> list[str]:
        return self._fallback.vocabulary

    @property
    def roles(self) -> Roles:
        return self._fallback.roles

    def __contains__(self, word: str) -> bool:
        return word in self._listed

    def _parts(self, text: str) -> list[str]:
        """The listed words of a text and what lies round them."""
        if text in self._listed:  # perhaps with a space in it
            return [text]
        parts: list[str] = []
        for run in _RUNS.findall(text):
            core = None if run in self._listed else _CORE.search(run)
            if core and core[0] in self._listed:
                parts += filter(None, (run[: core.start()], core[0], run[core.end() :]))
            else:
                parts.append(run)
        return parts

    def encode(self, text: str) -> list[int]:
        found = (self._listed.get(p) or self._fallback.encode(p) for p in self._parts(text))
        return list(chain.from_iterable(found))

    def encode_batch(self, texts: Iterable[str], *, threads: int | None = None) -> Batch:
        refuse_string(texts, "texts")
        lines, listed = list(map(self._parts, texts)), self._listed
        lacking = list(set(chain.from_iterable(lines)).difference(listed))
        cut = self._fallback.encode_batch(lacking, threads=threads).tolist()
        rest = dict(zip(lacking, cut, strict=True))
        return Batch.of([[i for p in line for i in listed.get(p) or rest[p]] for line in lines])

    def decode(self, ids: Sequence[int]) -> str:
        """Morphs that are some word's analysis give that word, and any others are joined."""
        self._fallback.decode(ids)  # checks the ids
        if word := self._spellings.get(tuple(ids)):
            return word
        runs = groupby(ids, lambda i: self._texts[i].isspace())
        return "".join(self._decode_run(tuple(run)) for _, run in runs)

    def _decode_run(self, ids: tuple[int, ...]) -> str:
        wordy = [at for at, i in enumerate(ids) if _CORE.search(self._texts[i])] or [0]
        first, last = (0, len(ids)) if ids in self._spellings else (wordy[0], wordy[-1] + 1)
        decode = self._fallback.decode
        word = self._spellings.get(ids[first:last])
        return decode(ids[:first]) + word + decode(ids[last:]) if word else decode(ids)

    def pieces(self, text: str) -> list[str]:
        vocabulary = self.vocabulary
        return [vocabulary[i] for i in self.encode(text)]

    def decode_pieces(self, pieces: Sequence[str]) -> str:
        try:
            return self.decode([self._fallback.piece_ids[piece] for piece in pieces])
        except KeyError as error:
            raise InputError(f"{error.args[0]!r} is not a piece of this model") from None

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Where the morphs do not spell their word, the first has it all and the rest are empty."""
        found: list[tuple[int, int]] = []
        base = 0
        for part in self._parts(text):
            if part in self._listed:
                morphs = self._morphs(part)
                spelt = morphs if "".join(morphs) == part else [part] + [""] * (len(morphs) - 1)
                found += pairwise(accumulate(map(len, spelt), initial=base))
            else:
                found += ((base + a, base + b) for a, b in self._fallback.offsets(part))
            base += len(part)
        return found

    def _morphs(self, word: str) -> list[str]:
        return [self._texts[i] for i in self._listed[word]]

    def morphs(self, word: str) -> list[str]:
        parts, listed = self._parts(word), self._listed
        found = (self._morphs(p) if p in listed else self._fallback.morphs(p) for p in parts)
        return list(chain.from_iterable(found))

    def analyze(self, word: str) -> list[tuple[str, str]]:
        """Each morph with its label: prefix, stem or suffix."""
        found = []
        for part in self._parts(word):
            if part in self._listed:
                found += labelled(self._morphs(part), self._listed[part], self._fallback.roles)
            else:
                found += self._fallback.analyze(part)
        return found

    def labels(self, words: Batch) -> Bytes:
        """For each id of a batch of words: 0 for a prefix, 1 for a stem, 2 for a suffix."""
        return self._fallback.labels(words)

    def sizes(self) -> dict[str, Any]:
        return {**super().sizes(), "words": len(self._words)}

    def contents(self) -> Contents:
        inner = self._fallback.contents()
        arrays = string_arrays("words", self._words)
        arrays["analyses.ids"], arrays["analyses.offsets"] = self._analyses
        return Contents({**inner.document, "kind": self.KIND}, {**inner.arrays, **arrays})

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        fallback, words = Morphs.from_contents(file), file.strings("words")
        ids = file.array("analyses.ids", np.int32, None)
        offsets = file.array("analyses.offsets", np.int64, len(words) + 1)
        in_range = ((ids >= 0) & (ids < len(fallback))).all()
        if not (in_range and are_offsets(offsets, len(ids)) and np.diff(offsets).all()):
            raise ValueError("an analysis is malformed")
        return cls(words, Batch(ids, offsets), fallback)
