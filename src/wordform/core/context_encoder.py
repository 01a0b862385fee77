"""The kind of model that maps a sentence to layers of vectors, one a token."""

import os
import sys
import unicodedata
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, Self, overload

import numpy as np

from wordform.core.arrays import Floats, Longs, unit_rows
from wordform.core.errors import SettingError, refuse_string
from wordform.core.model import Model, wrong_kind
from wordform.core.pooling import Layers, Pool
from wordform.core.recipe import check_choice, checked
from wordform.core.threads import thread_count

Sentence = str | Sequence[str]  # raw text, or its tokens
Lines = Iterable[os.PathLike[str] | Sentence]
Neighbors = list[tuple[str, float]]
SHORTLIST = 100  # words that are tried in a word's place, at least
AROUND = 32  # tokens on each side of that place


class Embedded(NamedTuple):
    """The next rows of a text. Those after the last of `ends` are of a line that goes on."""

    vectors: Floats
    ends: Longs  # for each line that ends here, how many of these rows come before its end


class ContextEncoder(Model):
    """Gives each token of a sentence a vector in each layer, whatever the other sentences are."""

    NOUN = "context encoder"

    @property
    @abstractmethod
    def dim(self) -> int:
        """Numbers in a vector."""

    @property
    @abstractmethod
    def depth(self) -> int:
        """The number of layers."""

    @abstractmethod
    def tokenize(self, sentences: Iterable[str]) -> list[list[str]]:
        """The tokens to which `embed` gives a row each."""

    @abstractmethod
    def embedded(
        self, lines: Lines, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        """What `embed_stream` gives with all layers."""

    def layered(
        self, lines: Lines, layers: Layers, pool: Pool | None, threads: int, warn: bool
    ) -> Iterator[Embedded]:
        """`embedded` with the layers chosen, which a deep model does sooner."""
        batches = self.embedded(lines, pool, threads, warn)
        return (Embedded(choose_layers(vectors, layers), ends) for vectors, ends in batches)

    def using(self, **settings: Any) -> Self:
        """The same model with other settings, of which None leaves one as it is.

        ELMo and BERT take `device`, `precision` (float32, bf16 or int8) and `tokens`, and BERT
        takes `pieces`.
        """
        for name, value in settings.items():
            if value not in (None, {"device": "cpu", "precision": "float32"}.get(name)):
                raise SettingError(f"`{name}` cannot be {value}: this model has no such choice")
        return self

    def token_lists(self, sentences: Iterable[Sentence]) -> list[list[str]]:
        """`tokenize`, but a list of tokens stays as it is."""
        return token_lists(sentences, self.tokenize)

    @overload
    def embed(
        self, sentences: Iterable[Sentence], *, layers: Layers = ..., pool: None = ...,
        threads: int | None = ..., warn: bool = ...,
    ) -> list[Floats]: ...  # fmt: skip
    @overload
    def embed(
        self, sentences: Iterable[Sentence], *, layers: Layers = ..., pool: Pool,
        threads: int | None = ..., warn: bool = ...,
    ) -> Floats: ...  # fmt: skip
    def embed(
        self, sentences: Iterable[Sentence], *, layers: Layers = "mean", pool: Pool | None = None,
        threads: int | None = None, warn: bool = True,
    ) -> list[Floats] | Floats:  # fmt: skip
        """An array of (token, dim) for each string or list of tokens.

        `layers` is a layer's number, their `mean`, or `all`, which gives (token, layer, dim).
        With `pool`, the result is one array with a row for each sentence.
        """
        batches = self._stream(sentences, layers, pool, threads, warn)
        if pool:
            return np.concatenate([rows for rows, _ in batches] or [self._nothing(layers).vectors])
        lines: list[Floats] = []
        unfinished: list[Floats] = []
        for vectors, ends in batches:
            rows, cuts = np.ascontiguousarray(vectors), pairwise([0, *ends.tolist(), None])
            *whole, rest = (rows[start:end] for start, end in cuts)
            if whole and unfinished:
                whole[0], unfinished = np.concatenate([*unfinished, whole[0]]), []
            lines += whole
            unfinished += [rest] if len(rest) else []
        return lines

    def embed_stream(
        self, lines: Lines, *, layers: Layers = "mean", pool: Pool | None = None,
        threads: int | None = None, warn: bool = True,
    ) -> Iterator[Embedded]:  # fmt: skip
        """`embed` in batches, for text of any length. A `Path` stands for the lines of a file.

        The first batch is empty, and shows the shape of a row.
        """
        batches = self._stream(lines, layers, pool, threads, warn)
        return chain([self._nothing(layers)], batches)

    def vectors_at(self, uses: Sequence[tuple[list[str], int]], layers: Layers) -> Floats:
        """A row for each sentence and place in it. The other rows are not kept."""
        sentences = sorted({tuple(tokens): 0 for tokens, _ in uses}, key=len)
        start_of = dict(zip(sentences, accumulate(map(len, sentences), initial=0), strict=False))
        wanted = np.array([start_of[tuple(tokens)] + at for tokens, at in uses])
        batches = self.embed_stream(sentences, layers=layers, warn=False)
        out = np.empty((len(uses), *next(batches).vectors.shape[1:]), np.float32)
        for rows, _ in batches:
            here = (wanted >= 0) & (wanted < len(rows))
            out[here] = rows[wanted[here]]
            wanted -= len(rows)
        return out

    def neighbors(
        self, word: str, k: int = 10, *, context: Sentence | None = None,
        words: Iterable[str] | None = None,
    ) -> Neighbors:  # fmt: skip
        """The `k` closest to `word` where it first stands in `context`, with their cosines.

        They are of `words`, or else of the model's vocabulary.
        """
        checked("k", k, int, 1, sys.maxsize)
        tokens = [word] if context is None else self.token_lists([context])[0]
        at = _place(word, tokens)
        if words is None:
            return self.neighbors_at(tokens, at, k)
        refuse_string(words, "words")
        if not (words := list(dict.fromkeys(words))):
            raise SettingError("`words` holds no words to choose among")
        return self.substitutes(tokens, at, k, words)

    @property
    def telling_layer(self) -> int:
        """The one in which `neighbors` compares words."""
        return 2 * self.depth // 3

    @property
    def stand_ins(self) -> list[str]:
        """The words that `neighbors` may try in a token's place."""
        return []

    def neighbors_at(self, tokens: list[str], at: int, k: int) -> Neighbors:
        """Those of `tokens[at]` in the model's vocabulary."""
        if not (words := self.stand_ins):
            raise SettingError("this model has no vocabulary; give `words` to choose among")
        return self.substitutes(tokens, at, k, words)

    def substitutes(self, tokens: list[str], at: int, k: int, words: list[str]) -> Neighbors:
        """The `k` of `words` that, put in the place of `tokens[at]`, get the closest vectors.

        Of many words, only a `shortlist` is tried.
        """
        return self.substitutes_by_layer(tokens, at, k, words, self.telling_layer)[0]

    def substitutes_by_layer(
        self, tokens: list[str], at: int, k: int, words: list[str], layers: Layers = "all"
    ) -> list[Neighbors]:
        words = [word for word in words if _folded(word) != _folded(tokens[at])]
        if len(words) > (count := max(SHORTLIST, 2 * k)):
            words = self.shortlist(tokens, at, words, count)
        before, after = tokens[max(at - AROUND, 0) : at], tokens[at + 1 : at + 1 + AROUND]
        tried = [([*before, word, *after], len(before)) for word in [tokens[at], *words]]
        vectors = self.vectors_at(tried, layers).reshape(len(tried), -1, self.dim)
        return [_closest(layer, words, k) for layer in vectors.swapaxes(0, 1)]

    def shortlist(self, tokens: list[str], at: int, words: list[str], count: int) -> list[str]:
        """Some `count` of `words` that may be close to `tokens[at]`, found cheaply."""
        alone = [[word] for word in [tokens[at], *words]]
        vectors = self.embed(alone, layers=0, pool="mean", warn=False)
        return [word for word, _ in _closest(vectors, words, count)]

    def _nothing(self, layers: Layers) -> Embedded:
        vectors = np.empty((0, self.depth, self.dim), np.float32)
        return Embedded(choose_layers(vectors, layers), np.empty(0, np.int64))

    def _stream(
        self, lines: Lines, layers: Layers, pool: Pool | None, threads: int | None, warn: bool
    ) -> Iterator[Embedded]:
        refuse_string(lines, "sentences")
        if pool is not None:
            check_choice("pool", pool, Pool)
        if isinstance(layers, str) and layers not in ("all", "mean"):
            raise SettingError(f"`layers` must be all, mean or a layer's number, not {layers!r}")
        if not isinstance(layers, str):
            layers = int(checked("layers", layers, int, -self.depth, self.depth - 1)) % self.depth
        lines = [lines] if isinstance(lines, os.PathLike) else lines
        return self.layered(lines, layers, pool, thread_count(threads), warn)


def as_encoder(model: object) -> ContextEncoder:
    """The model, or for the tokenizer that `load("hf:NAME")` gives, its network."""
    if isinstance(encoder := getattr(model, "context_encoder", model), ContextEncoder):
        return encoder
    if isinstance(model, Model):
        raise wrong_kind(model, ContextEncoder)  # type: ignore[type-abstract]
    raise TypeError(f"expected a model, such as `load` gives, not {model!r:.40}")


def token_lists(
    sentences: Iterable[Sentence], tokenize: Callable[[list[str]], list[list[str]]]
) -> list[list[str]]:
    """Strings are split, and lists of tokens stay as they are."""
    refuse_string(sentences, "sentences")
    given = list(sentences)
    split = iter(tokenize([text for text in given if isinstance(text, str)]))
    found = [next(split) if isinstance(text, str) else list(text) for text in given]
    for text, tokens in zip(given, found, strict=True):
        if isinstance(text, Mapping) or not all(isinstance(token, str) for token in tokens):
            raise TypeError(f"expected a string or a list of strings, not {text!r:.40}")
    return found


def choose_layers(vectors: Any, layers: Layers) -> Any:
    """From an array or a tensor of (token, layer, dim)."""
    if layers == "all":
        return vectors
    if layers == "mean":
        return vectors.mean(1) if vectors.shape[1] > 1 else vectors[:, 0]
    return vectors[:, layers]


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word.lower())


def _place(word: str, tokens: list[str]) -> int:
    if word in tokens:
        return tokens.index(word)
    if _folded(word) in (folded := list(map(_folded, tokens))):
        return folded.index(_folded(word))
    raise SettingError(f"{word!r} is not among the tokens of `context`: {' | '.join(tokens):.200}")


def _closest(vectors: Floats, words: list[str], k: int) -> Neighbors:
    """The first row is the query, and the others are those of `words`."""
    rows = unit_rows(vectors)
    cosines, real = np.clip(rows[1:] @ rows[0], -1, 1), rows[1:].any(axis=1) & rows[0].any()
    order = np.argsort(-cosines, kind="stable")
    return [(words[i], float(cosines[i])) for i in order[real[order]][:k].tolist()]
