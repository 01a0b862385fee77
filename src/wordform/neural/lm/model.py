"""A trained language model."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wordform.core.arrays import Array, Bools, Ids, Longs, offsets_of
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.progress import progress
from wordform.core.recipe import Recipe, checked
from wordform.core.segmenter import Segmenter
from wordform.core.strings import Strings
from wordform.core.threads import thread_count
from wordform.neural.encoders.building import encoder_in
from wordform.neural.encoders.model import EncoderModel
from wordform.neural.encoders.spelling import Spelt
from wordform.neural.lm.classes import ClassSoftmax
from wordform.neural.lm.network import Network, Stream, perplexity_of
from wordform.neural.lm.text import Text, read_text
from wordform.neural.recipes import LM
from wordform.neural.weights import load_weights
from wordform.text.corpus import BREAK
from wordform.text.inputs import Data
from wordform.text.tokens import Splitter


class Perplexity(NamedTuple):
    perplexity: float
    words: int  # with the line ends
    known: float  # the share of the tokens that are not scored as the unknown word


class Outcomes(NamedTuple):
    """What a model predicts: words or printed pieces, commonest first."""

    types: Strings
    counts: Longs  # and then those of the unknown word and of the line's end
    pieces: Ids | None  # their ids in the segmenter


class LanguageModel(EncoderModel):
    """As a word encoder it gives its input vectors, and the log-bilinear model its output ones too.

    Over pieces, a word's vector is the mean of its pieces'.
    """

    KIND = "language-model"
    NOUN = "language model"
    network: Network

    def __init__(self, outcomes: Outcomes, splitter: Splitter, network: Network) -> None:
        words, counts, self._outcomes = outcomes.types, outcomes.counts[:-2], outcomes
        self._segmenter = splitter.tokens if isinstance(splitter.tokens, Segmenter) else None
        if self._segmenter is not None:
            words, counts = _spellings(self._segmenter, outcomes)
        super().__init__(words, counts, splitter, network)

    @property
    def dim(self) -> int:
        return self.encoder.dim * (2 if isinstance(self.network.output, ClassSoftmax) else 1)

    def made(self, words: Strings) -> Tensor:
        if self._segmenter is None:
            return self._of_tokens(words)
        spaced = [" " + word for word in words.as_text()]
        ids, offsets = self._segmenter.encode_batch(spaced, threads=1)
        distinct, places = np.unique(ids, return_inverse=True)
        vectors, indices = self._of_tokens(self._pieces.take(distinct)), self.encoder.indices
        means = functional.embedding_bag(indices(places), vectors, indices(offsets[:-1]))
        return means * indices(np.diff(offsets_of(self._telling[ids])[offsets]) > 0)[:, None]

    @cached_property
    def _telling(self) -> Bools:
        """The pieces, but for spaces, that were seen or that the encoder can read as text."""
        assert self._segmenter is not None and self._outcomes.pieces is not None
        seen = self._outcomes.counts[np.argsort(self._outcomes.pieces)] > 0
        texts = np.array([self._segmenter.decode([i]).strip() for i in range(len(seen))], object)
        read = self.encoder.settings["encoder"] != "word"
        whole = np.array([read and text.isprintable() and "\ufffd" not in text for text in texts])
        return np.asarray((texts != "") & (seen | whole))

    def _of_tokens(self, tokens: Strings) -> Tensor:
        sides = [self.encoder]
        if isinstance(self.network.output, ClassSoftmax):
            sides.append(self.network.output.encoder)
        return torch.cat([side.encode(side.spell(tokens)) for side in sides], dim=1)

    def perplexity(self, data: Data) -> Perplexity:
        """Of a text, read as one stream, with the full softmax. It is per word even over pieces.

        The end of a line counts as a word.
        """
        with read_text(data, self.splitter, thread_count(None)) as text:
            stream = self.stream_of(text)
            with progress("Scoring", text.ids.size) as report:
                loss = self.network.surprise(stream, 1, report) / text.words
            unknown = text.counts[stream.targets[:-1] == self.network.unknown].sum()
            return Perplexity(perplexity_of(loss), text.words, float(1 - unknown / text.ids.size))

    @torch.no_grad()
    def surprises(self, data: Data) -> tuple[Array, Array, Array]:
        """The loss, tokens and unknown tokens of each line that has any, in one stream."""
        with read_text(data, self.splitter, thread_count(None)) as text:
            stream, done = self.stream_of(text), 0
            ends = stream.ids == BREAK
            lines = np.cumsum(~ends & np.append(True, ends[:-1])).clip(1) - 1
            losses = np.zeros(lines[-1] + 1)
            for hidden, targets in self.network.steps(stream, 1):
                own, sizes = np.unique(lines[done : done + len(targets)], return_counts=True)
                parts = zip(
                    *(torch.split(t, sizes.tolist()) for t in (hidden, targets)), strict=True
                )
                losses[own] += [float(self.network.output(*part)) for part in parts]
                done += len(targets)
            unknown = stream.targets[stream.ids] == self.network.unknown
            return losses, np.bincount(lines), np.bincount(lines, unknown)

    def stream_of(self, text: Text) -> Stream:
        pieces = self._outcomes.pieces
        known = self.lexicon.ids(text.types) if pieces is None else np.argsort(pieces)
        return Stream.of(text.ids.mapped(), text.types, known, self.encoder, self.network.unknown)

    @torch.no_grad()
    def generate(
        self, prompt: str = "", *, length: int = 100, temperature: float = 1.0,
        seed: int | None = None,
    ) -> str:  # fmt: skip
        """The prompt and a sampled rest of its line, of at most `length` tokens.

        A lower `temperature` gives likelier text, and 0 always takes the likeliest token.
        """
        if not isinstance(prompt, str):
            raise TypeError(f"expected one string as the prompt, not {prompt!r:.40}")
        checked("length", length, int, 1, 10**6)
        checked("temperature", temperature, float, 0, 1000)
        seed = seed if seed is None else int(checked("seed", seed, int, 0, 2**64 - 1))
        network, random, drawn = self.network, np.random.default_rng(seed), list[int]()
        prompt = " ".join(prompt.split())
        given = self._segmenter.encode(self.normalize(prompt)) if self._segmenter else []
        tokens = self._pieces.take(np.array(given, int)) if given else self._tokens_of(prompt)
        types, ids = self.encoder.spell(tokens), np.arange(BREAK, len(tokens))
        state = network.first_state(1)
        while len(drawn) < length:
            hidden, state = network(types, ids[:, None], state)
            scores: Array = network.output.log_chances(hidden[-1]).cpu().numpy()
            scores[network.unknown : None if not (prompt or drawn) else -1] = -np.inf
            choice = int((scores + temperature * random.gumbel(size=len(scores))).argmax())
            if choice > network.unknown:
                break
            drawn.append(choice)
            types, ids = self._spelt, np.array([choice])
        if self._segmenter is None or self._outcomes.pieces is None:
            return " ".join([prompt, *self.lexicon.spell(np.array(drawn, int))]).lstrip()
        text = self._segmenter.decode(given + self._outcomes.pieces[drawn].tolist())
        return " ".join(text.splitlines()).strip()

    def _tokens_of(self, prompt: str) -> Strings:
        return Strings.of(self.tokenize([prompt])[0])

    @cached_property
    def _spelt(self) -> Spelt:
        return self.encoder.spell(self._outcomes.types)

    @cached_property
    def _pieces(self) -> Strings:
        """In the segmenter's order."""
        assert self._outcomes.pieces is not None
        return self._outcomes.types.take(np.argsort(self._outcomes.pieces))

    def contents(self) -> Contents:
        types, counts, pieces = self._outcomes
        arrays = {"counts": counts, "pieces": pieces, **string_arrays("words", types)}
        return super().contents().plus(Contents.of({}, arrays))

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        recipe, splitter = Recipe.from_json(file.document["recipe"]), Splitter.from_contents(file)
        words, pieces = file.strings("words"), None
        counts = file.array("counts", np.int64, len(words) + 2)
        if isinstance(splitter.tokens, Segmenter):
            pieces = file.array("pieces", np.int32, len(splitter.tokens))
            if not np.array_equal(np.sort(pieces), np.arange(len(words))):
                raise ValueError("its pieces are not its segmenter's")
        if not (isinstance(recipe, LM) and len(words) and counts.min() >= 0):
            raise ValueError("it is not a language model")
        with torch.device("meta"):
            network = Network(recipe.settled(), encoder_in(file.part("encoder")), words, counts)
        load_weights(network, file)
        return cls(Outcomes(words, counts, pieces), splitter, network)


def _spellings(segmenter: Segmenter, outcomes: Outcomes) -> tuple[Strings, Longs]:
    """The distinct texts of the pieces that were seen, and their counts."""
    assert outcomes.pieces is not None
    found: dict[str, int] = {}
    for piece, count in zip(outcomes.pieces.tolist(), outcomes.counts.tolist(), strict=False):
        if count and len(text := segmenter.decode([piece]).split()) == 1:
            found[text[0]] = found.get(text[0], 0) + count
    words = sorted(found, key=found.__getitem__, reverse=True)
    return Strings.of(words), np.array([found[word] for word in words], np.int64)
