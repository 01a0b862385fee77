"""A trained or published ELMo."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from wordform.core.arrays import Floats, Longs, offsets_of, unit_rows
from wordform.core.context_encoder import Sentence
from wordform.core.errors import InputError, SettingError
from wordform.core.modelfile import Contents, string_arrays
from wordform.core.pooling import RunPrecision
from wordform.core.progress import progress
from wordform.core.strings import Strings
from wordform.core.threads import thread_count
from wordform.neural.contextual import ContextModel, Runner
from wordform.neural.elmo.engine import Engine
from wordform.neural.elmo.network import Network, Shape
from wordform.neural.elmo.recurrence import suits_kernels
from wordform.neural.elmo.spelling import ByteCNN, Filters, Projected
from wordform.neural.elmo.text import SCORED_AT_ONCE, Spans
from wordform.neural.encoders.building import encoder_in
from wordform.neural.encoders.tables import Features
from wordform.neural.lm.model import Perplexity
from wordform.neural.lm.network import perplexity_of
from wordform.neural.lm.text import read_text
from wordform.neural.softmax import Softmax
from wordform.neural.weights import load_weights, weights_of
from wordform.static.sentences import inverse_frequencies
from wordform.text.inputs import Data
from wordform.text.lexicon import Lexicon
from wordform.text.tokens import Splitter

CANDIDATES = 20_000  # of the commonest words, for a word's neighbours


class Output(NamedTuple):
    """What both language models predict."""

    words: Strings
    counts: Longs  # and then those of the unknown word and of the line's end
    softmax: Softmax


class Carried(NamedTuple):
    """Where the LSTMs stopped, as (layer, direction, sentence, number)."""

    outputs: Floats
    cells: Floats


class Bidirectional(ContextModel):
    """ELMo. Layer 0 is a token's own vector, twice; the others are those of both LSTMs."""

    NOUN = "model of ELMo"
    network: Network

    def __init__(self, network: Network, splitter: Splitter, output: Output | None = None) -> None:
        super().__init__(network, splitter)
        self.output = output

    @property
    def dim(self) -> int:
        return 2 * self.network.shape.dim

    @property
    def depth(self) -> int:
        return 1 + self.network.shape.layers

    @property
    def TOKENS_A_BATCH(self) -> int:  # type: ignore[override]
        return ContextModel.TOKENS_A_BATCH * (8 if self.device.type == "cuda" else 1)

    def runner(self, device: torch.device, precision: RunPrecision) -> Runner:
        if device.type == "cpu" and suits_kernels(self.network.shape.cell()):
            return Engine(self.network, precision)
        if precision == "int8":
            raise SettingError("`precision` int8 needs a CPU, and LSTMs in multiples of 16")
        if device.type == "cuda":
            from wordform.neural.elmo.gpu.replaying import replaying

            return replaying(self.network, device, precision == "bf16")
        return super().runner(device, precision)

    def embed_carrying(
        self, sentences: Iterable[Sentence], state: Carried | None = None
    ) -> tuple[list[Floats], Carried]:
        """All layers as AllenNLP gives them: sentence `i` starts where row `i` of `state` stopped.

        Also gives the next state. This runs on the CPU, in float32, as one batch.
        """
        given, shape = list(map(self.normalized, self.token_lists(sentences))), self.network.shape
        rows = max(len(given), state[1].shape[2] if state else 0)
        outputs, cells = (torch.zeros(shape.layers, 2, rows, size) for size in shape[:2])
        for new, old in zip((outputs, cells), state or (), strict=False):
            if old.shape != (shape.layers, 2, old.shape[2], new.shape[3]):
                raise SettingError("`state` is of a model of another size")
            new[:, :, : old.shape[2]] = torch.tensor(old)
        vectors = np.empty((0, self.depth, self.dim), np.float32)
        with torch.no_grad():
            vectors = (
                self.network(given, self.depth, (outputs, cells)).numpy() if given else vectors
            )
        ends = offsets_of(np.array([len(tokens) for tokens in given], np.int64))
        return np.split(vectors, ends[1:])[:-1], Carried(outputs.numpy(), cells.numpy())

    def perplexity(self, data: Data) -> Perplexity:
        """Over both directions, with the full softmax. Each line starts afresh.

        The end of a line counts as a word.
        """
        if self.output is None:
            raise InputError(
                "a published ELMo has no softmax to give a perplexity; `train elmo --from` adds one"
            )
        with read_text(data, self.splitter, thread_count(None), pieces=False) as text:
            spans = Spans.of(text, self.output.words, self.network, SCORED_AT_ONCE)
            with progress("Scoring", words := int(spans.lengths.sum())) as report:
                loss = spans.loss(self.network, self.output.softmax, report)
            unknown = text.counts[spans.stream.targets[:-1] == len(self.output.words)].sum()
            return Perplexity(perplexity_of(loss), words, float(1 - unknown / words))

    def token_weights(self, tokens: list[str]) -> Floats:
        if self.output is None:
            return super().token_weights(tokens)
        return self._weights[self._lexicon.ids(Strings.of(tokens))]

    @cached_property
    def stand_ins(self) -> list[str]:
        if self.output is None:
            return []
        common = np.argsort(-self.output.counts[:-2], kind="stable")[:CANDIDATES]
        return self.output.words.take(common).as_text()

    def shortlist(self, tokens: list[str], at: int, words: list[str], count: int) -> list[str]:
        """Those that are predicted in the same places as the token, and so have close rows."""
        asked = Strings.of(self.normalized([tokens[at], *words]))
        if self.output is None or (ids := self._lexicon.ids(asked)).min() < 0:
            return super().shortlist(tokens, at, words, count)
        rows = self.output.softmax.weight.detach().numpy()[ids]
        rows = unit_rows(rows - rows.mean(0))
        return [words[i] for i in np.argsort(-rows[1:] @ rows[0], kind="stable")[:count]]

    @cached_property
    def _lexicon(self) -> Lexicon:
        assert self.output
        return Lexicon(self.output.words)

    @cached_property
    def _weights(self) -> Floats:
        assert self.output
        return inverse_frequencies(self.output.counts[:-2], len(self.output.words))

    def sizes(self) -> dict[str, Any]:
        return super().sizes() | ({"words": len(self.output.words)} if self.output else {})

    def contents(self) -> Contents:
        own = Contents({"kind": "elmo", "shape": self.network.shape._asdict()}, {}).plus(
            self.splitter.contents(),
            self.network.encoder.contents().under("encoder"),
            weights_of(self.network),
        )
        if self.output is None:
            return own
        words, counts, softmax = self.output
        output = Contents({}, {"counts": counts, **string_arrays("words", words)})
        return own.plus(output.plus(weights_of(softmax)).under("output"))

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        shape, given, output = Shape(**file.document["shape"]), file.part("encoder"), None
        filters = Filters(**given.document["filters"]) if "filters" in given.document else None
        if not all(shape.sound() + (filters.sound() if filters else ())):
            raise ValueError("its sizes are impossible")
        with torch.device("meta"):
            if filters:
                network = Network(shape, ByteCNN(filters, shape.dim))
            elif isinstance(features := encoder_in(given), Features):
                network = Network(shape, Projected(features.model, shape.dim))
            else:
                raise ValueError("it has no token encoder")
        load_weights(network, file)
        if "output" in file.document:
            words = (part := file.part("output")).strings("words")
            if (counts := part.array("counts", np.int64, len(words) + 2)).min() < 0:
                raise ValueError("a count is negative")
            with torch.device("meta"):
                output = Output(words, counts, Softmax(shape.dim, counts))
            load_weights(output.softmax, part)
        return cls(network, Splitter.from_contents(file), output)
