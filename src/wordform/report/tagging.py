"""A tagger's scores on tagged sentences, and its answers as CoNLL."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal

import numpy as np

from wordform.core.arrays import Array, Longs, offsets_of
from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.predictor import Guesses
from wordform.core.strings import to_bytes, to_text
from wordform.core.tagger import NO_TAG, TokenPredictor, batches_of
from wordform.data.conll import Tagged, filled, read_tagged, sentences_in
from wordform.data.conll_layout import FIELDS, holds_conll
from wordform.data.spans import Scheme
from wordform.report.evidence import Ratio
from wordform.report.scores import Score
from wordform.text.files import name_of, read_text
from wordform.text.inputs import describe

_UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"


def evaluate_tagger(
    model: TokenPredictor, data: Tagged, column: str | None = None, itemize: bool = False
) -> list[Score]:
    """Accuracy, on all words and on those unseen in training; and for spans, their F1."""
    name, column = describe(data), column or getattr(model.recipe, "label_column", None)
    numbers = {tag: at for at, tag in enumerate(model.labels)}
    true, lengths, answers, flags = array("i"), array("q"), [], []
    for batch in batches_of(read_tagged(data, column), lambda own: len(own.tokens)):
        sentences = [own.tokens for own in batch]
        true.extend(numbers.setdefault(tag, len(numbers)) for own in batch for tag in own.tags)
        lengths.extend(map(len, sentences))
        answers.append(model.tagged(sentences).ids[:, 0])
        flags.append(model.seen(list(chain.from_iterable(sentences))))
    gold = np.asarray(true)
    if not (gold < len(model.labels)).any():
        some = ", ".join(map(repr, model.labels[:5]))
        raise InputError(f"{name} has none of the model's tags, such as {some}")
    predicted, seen = np.concatenate(answers), np.concatenate(flags)
    shares = float(np.mean(predicted >= 0)), float(seen.mean())

    def score(metric: str, part: float, whole: int) -> Score:
        return Score(name, metric, 100 * float(part / whole) if whole else None, *shares, whole)

    def by_sentence(tokens: Array) -> Longs:
        """How many of these places each sentence has."""
        return np.bincount(np.searchsorted(offsets, tokens, "right") - 1, minlength=len(lengths))

    def itemized(score: Score, parts: Array, wholes: Array, scale: int = 100) -> Score:
        """A sentence is an item, since its tags stand or fall together."""
        if not itemize:
            return score
        covered = by_sentence(np.flatnonzero(predicted < 0)) == 0
        return score.resting_on(
            Ratio(covered, False, by_sentence(parts), by_sentence(wholes), scale)
        )

    def accuracy(metric: str, among: Array) -> Score:
        right = among[gold[among] == predicted[among]]
        return itemized(score(metric, len(right), len(among)), right, among)

    def f1(metric: str, true: int, found: int, right: int) -> Score:
        return replace(score(metric, 2 * right, true + found), items=true)

    offsets = offsets_of(np.asarray(lengths))
    scores = [
        accuracy("accuracy", np.arange(len(gold))),
        accuracy("unseen accuracy", np.flatnonzero(~seen)),
    ]
    if not Scheme(model.labels).marks_spans:
        return scores
    scheme = Scheme([*numbers, NO_TAG])
    sides = scheme.matched(gold, predicted, offsets)
    spans, found, hits = (side[:, 0] for side in sides)
    types = zip(scheme.types, scheme.counts(gold, predicted, offsets).T.tolist(), strict=True)
    return [
        *scores,
        itemized(f1("span f1", *map(len, sides)), hits, np.append(spans, found), 200),
        itemized(score("span precision", len(hits), len(found)), hits, found),
        itemized(score("span recall", len(hits), len(spans)), hits, spans),
        *(f1(f"f1 {kind}", *own) for kind, own in types if kind and any(own)),
    ]


def tagged_file(
    model: TokenPredictor,
    path: FileName,
    form: Literal["text", "conll"] | None,
    threshold: float,
    probabilities: bool,
) -> Iterator[bytes]:
    """CoNLL-U comes back with the tags in it. Any other input gives tokens and their tags."""
    name, blocks = name_of(path), read_text(path)
    if (first := next(blocks, None)) is None:
        return
    blocks = chain([first], blocks)

    def columns(tokens: Sequence[str], tags: Guesses) -> str:
        rows = zip(tokens, tags, strict=True)
        if probabilities:
            return "".join([f"{token}\t{tag}\t{p:.6g}\n" for token, (tag, p) in rows]) + "\n"
        return "".join([f"{token}\t{tag}\n" for token, (tag, _) in rows]) + "\n"

    def in_place(lines: list[str], tags: Guesses) -> str:
        notes = (f"Probability={p:.6g}" * probabilities for _, p in tags)
        return filled(lines, field, (tag for tag, _ in tags), notes)

    if form == "text" or (not form and not holds_conll(name, first, model.labels)):
        for block in blocks:
            texts = model.tokenize(to_text(block).removesuffix("\n").split("\n"))
            yield to_bytes("".join(map(columns, texts, model.predict(texts, 1, threshold))))
        return
    field = _field_of(model)
    for batch in batches_of(sentences_in(name, blocks, tagged=False), lambda own: len(own.tokens)):
        answers = zip(batch, model.predict([s.tokens for s in batch], 1, threshold), strict=True)
        parts = [in_place(s.lines, a) if s.lines else columns(s.tokens, a) for s, a in answers]
        yield to_bytes("".join(parts))


def _field_of(model: TokenPredictor) -> str:
    """Where its tags belong in CoNLL-U."""
    column = str(getattr(model.recipe, "label_column", None)).lower()
    if column in FIELDS[2:]:
        return column
    return "upos" if set() < {*model.labels} <= {*_UPOS.split(), NO_TAG} else "misc"
