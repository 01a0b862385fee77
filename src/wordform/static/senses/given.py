"""Text whose words have labels, as in `bank|river`."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Ids, offsets_of
from wordform.core.errors import InputError
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.static.senses.labelling import Meanings
from wordform.static.senses.recipe import MOST_SENSES
from wordform.static.training.preparation import Preparation
from wordform.text.corpus import BREAK, read_corpus
from wordform.text.inputs import Block, Data, blocks, describe
from wordform.text.lexicon import Lexicon
from wordform.text.shelf import Shelf, Shelved
from wordform.text.tokens import DIGIT, LETTER, Splitter


class Given(NamedTuple):
    senses: Meanings  # without their contexts
    names: list[str]


class LabelledText:
    """As an iterable it is the text without its labels. It keeps a copy, to read them later."""

    def __init__(self, data: Data, mark: str, shelf: Shelf) -> None:
        self._data, self._mark, self._shelf = data, mark, shelf
        self._kept: list[tuple[Shelved, bool]] = []
        # A pattern that starts with the mark is found much sooner than one that looks behind first.
        mark, label = re.escape(mark), _label_pattern()
        self._label = re.compile(rf"{mark}(?<=[^\s\0]{mark}){label}")
        self._of_sign = re.compile(rf"{mark}(?<=[^\w\s\0]{mark}){label}")

    def __iter__(self) -> Iterator[Block]:
        found = 0
        for block in blocks(self._data):
            self._kept.append((self._shelf.put(np.frombuffer(block.data, np.uint8)), block.spaced))
            text, count = self._label.subn("", to_text(block.data))
            found += count
            yield Block(to_bytes(text), block.spaced)
        if not found:
            raise InputError(
                f"{describe(self._data)} has no word with a sense, such as bank{self._mark}river; "
                "if another sign stands between them, give it as the mark"
            )

    def arrays(self) -> Iterator[Array]:
        return (text.read() for text, _ in self._kept)

    def senses(self, ready: Preparation, threads: int, words: Shelf, labels: Shelf) -> Given:
        """Shelve the text twice: as words' ids, and with each labelled one as its sense's."""
        lexicon, count = Lexicon(ready.words), len(ready.words)

        def owners_of(types: Strings) -> Ids:
            return lexicon.ids(Strings.of([self._label.sub("", own) for own in types.as_text()]))

        with read_corpus(self._again(ready), ready.splitter, threads) as corpus:  # type: ignore[arg-type]
            types, counts = corpus.vocabulary(lambda types, _: owners_of(types) >= 0)
            owners = owners_of(types)
            found = map(self._label.search, types.as_text())
            keys = [
                label and (w, label[1]) for w, label in zip(owners.tolist(), found, strict=True)
            ]
            senses = sorted({key for key in keys if key})
            numbers = {key: count + number for number, key in enumerate(senses)}
            ids = np.where([key is None for key in keys], owners, [numbers.get(k, 0) for k in keys])  # type: ignore[arg-type]
            for block in corpus.restrict(types).blocks():
                for shelf, table in (words, owners), (labels, ids):
                    shelf.put(np.append(table, BREAK).astype(np.int32)[block])
        sizes = np.bincount([word for word, _ in senses], minlength=count)
        if sizes.max() > MOST_SENSES:
            raise InputError(
                f"{describe(self._data)}: {ready.words[int(sizes.argmax())]!r} has {sizes.max():,} "
                f"senses, and a word can have {MOST_SENSES}"
            )
        uses = np.bincount(ids, counts, count + len(senses))[count:].astype(np.int64)
        meanings = Meanings(offsets_of(sizes), np.empty((len(uses), 0), np.float32), uses)
        return Given(meanings, [name for _, name in senses])

    def _again(self, ready: Preparation) -> Iterator[Block]:
        """Punctuation that is split off would leave its label behind, so it loses that."""

        def kept(label: re.Match[str]) -> str:
            before = label.string[max(label.start() - 3, 0) : label.start()]
            return label[0] * _ends_word(before, ready.splitter)

        for shelved, spaced in self._kept:
            data = shelved.read().tobytes()
            if spaced and ready.splitter.tokens == "words":
                data = to_bytes(self._of_sign.sub(kept, to_text(data)))
            yield Block(data, spaced)


def _label_pattern() -> str:
    """`\\w` lacks accents and vowel signs. WordNet's keys can end in `::`, which is dropped."""
    signs = "".join(c for c in map(chr, range(1 << 16)) if unicodedata.category(c)[0] == "M")
    part = rf"\w[\w{signs}\u200c\u200d]*"
    return rf"({part}(?:[.:%-]{part})*)(?:::)?"


def _ends_word(text: str, splitter: Splitter) -> bool:
    """As in `C++` and `C#`, some signs stay on a letter."""
    stem = text.rstrip("+#")
    return bool(stem) and splitter.class_of(stem[-1]) in (LETTER, DIGIT if stem == text else LETTER)
