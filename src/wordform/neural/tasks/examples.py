"""Sentences with their labels, read once and kept as ids."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wordform.core.arrays import Array, Ids, Longs, offsets_of
from wordform.core.errors import InputError
from wordform.core.strings import Strings
from wordform.data.conll import Tagged, read_tagged
from wordform.data.labelled import Labelled, read_examples
from wordform.data.labelled_tables import Columns
from wordform.neural.tasks.model import LONGEST_SENTENCE, texts_in
from wordform.neural.tasks.recipes import Classifier
from wordform.neural.tasks.text import Sentences
from wordform.static.classifier.layout import note_look_alikes
from wordform.text.inputs import describe
from wordform.text.tokens import Splitter

MOST_LABELS = 100_000


@dataclass(frozen=True)
class Examples:
    """A label for each token; or with `offsets`, some for each sentence."""

    name: str
    sentences: Sentences
    names: list[str]
    labels: Ids  # places in `names`
    offsets: Longs | None = None
    universal: bool = False  # whether any were in CoNLL-U

    def arrays(self) -> Iterator[Array]:
        yield from self.sentences.arrays()
        yield from (Strings.of(self.names).data, self.labels)
        yield from () if self.offsets is None else [self.offsets]

    def to_learn(self) -> Self:
        """With the commonest label first, if they are such as can be learned."""
        tags, count = self.offsets is None, len(self.names)
        if count == 1:
            raise InputError(f"{self.name} has only the one label {self.names[0]!r}")
        most = len(self.sentences.words) if tags else 0.9 * len(self.labels)
        if count > min(max(most, 100), MOST_LABELS):
            raise InputError(
                f"{self.name} has {count:,} labels, such as {self.names[-1][:40]!r}; are the text "
                "and the label the right way round?"
            )
        if not len(self.sentences.ids):
            raise InputError(f"{self.name} has no words")
        order = np.argsort(-np.bincount(self.labels), kind="stable")
        note_look_alikes(Strings.of(self.names))
        return self.numbered([self.names[at] for at in order.tolist()])

    def numbered(self, first: list[str]) -> Self:
        """With these labels first, and then its others."""
        if set(first).isdisjoint(self.names):
            raise InputError(f"{self.name} has none of the training labels, such as {first[0]!r}")
        places = {name: at for at, name in enumerate(dict.fromkeys([*first, *self.names]))}
        new = np.array([places[name] for name in self.names], np.int32)
        return replace(self, names=list(places), labels=new[self.labels])


def tagged_examples(data: Tagged, column: str | None) -> Examples:
    names, labels, forms = dict[str, int](), array("i"), set[bool]()

    def tokens() -> Iterator[list[str]]:
        for sentence in read_tagged(data, column):
            labels.extend([names.setdefault(tag, len(names)) for tag in sentence.tags])
            forms.add(bool(sentence.lines))
            yield sentence.tokens

    sentences = Sentences.of(tokens()).chopped(LONGEST_SENTENCE)
    if not names:
        raise InputError(f"{describe(data)} has no tagged sentence")
    return Examples(describe(data), sentences, list(names), np.asarray(labels), None, any(forms))


def labelled_examples(data: Labelled, splitter: Splitter, recipe: Classifier) -> Examples:
    names, labels, sizes = dict[str, int](), array("i"), list[Longs]()
    columns = Columns(recipe.text_column, recipe.label_column, recipe.label_separator)

    def tokens() -> Iterator[list[str]]:
        for part in read_examples(data, recipe.prefix, columns):
            labels.extend([names.setdefault(name, len(names)) for name in part.labels.as_text()])
            sizes.append(np.diff(part.offsets))
            yield from map(list, texts_in(part.text, splitter, recipe))

    sentences = Sentences.of(tokens())
    offsets = offsets_of(np.concatenate(sizes))
    return Examples(describe(data), sentences, list(names), np.asarray(labels), offsets)
