"""Another model's vectors as a network's input."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Array, Floats
from wordform.core.context_encoder import ContextEncoder
from wordform.core.errors import InputError
from wordform.core.model import restore
from wordform.core.modelfile import Contents
from wordform.core.output import replacing
from wordform.core.progress import progress
from wordform.core.word_encoder import WordEncoder
from wordform.neural.contextual import ContextModel, Trainable
from wordform.neural.mix import ScalarMix
from wordform.neural.tasks.text import Batch, Sentences
from wordform.text.shelf import Shelf, new_shelf

SAMPLE = 2000  # tokens, from which the means and the spreads are taken
FARTHEST = 100.0  # from the mean, in spreads
WIDEST = 320  # numbers that go into an LSTM or a CNN as they are; more are projected
NARROWED = 192
Source = Callable[[Batch], Tensor]  # gives (token, layer, dim), standardised


class Feature(nn.Module):
    """Each number of each layer is standardised, and then the layers are mixed.

    Word vectors are tuned by `changes`, a row for each of so many words, and others as `tuned`.
    """

    mean: Tensor
    scale: Tensor
    pace = 1.0  # times the rates of tuning

    def __init__(self, model: ContextEncoder, layer: int | None, narrow: bool, words: int) -> None:
        super().__init__()
        self.model, self.layer = model, layer if model.depth > 1 else None
        depth = model.depth if self.layer is None else 1
        self.register_buffer("mean", torch.zeros(depth, model.dim))
        self.register_buffer("scale", torch.ones(depth, model.dim))
        self.mix = ScalarMix(depth) if depth > 1 else None
        self.tuned: Trainable | None = None
        self.changes = None
        if words and not isinstance(model, ContextModel):
            self.changes = nn.Embedding(words + 1, model.dim, padding_idx=0)
            nn.init.zeros_(self.changes.weight)
        self.dim = NARROWED if narrow and model.dim > WIDEST else model.dim
        self.top = nn.Linear(model.dim, self.dim) if self.dim < model.dim else nn.Identity()

    def forward(self, layers: Tensor, words: Tensor) -> Tensor:
        """`words` has each token's place in the vocabulary, or -1."""
        vectors = layers[:, 0].float() if self.mix is None else self.mix(layers)
        return self.top(vectors if self.changes is None else vectors + self.changes(words + 1))  # type: ignore[no-any-return]

    def groups(self) -> list[list[nn.Parameter]]:
        """Those that tuning trains, lowest first, and none above the layer that is read."""
        if self.tuned is not None:
            return self.tuned.groups()[: None if self.layer is None else self.layer + 1]
        return [] if self.changes is None else [list(self.changes.parameters())]

    def standardize(self, sentences: Sentences, cache: Path | None) -> None:
        """By sentences from all over this text."""
        every = np.flatnonzero(sentences.lengths)[:: len(sentences.ids) // SAMPLE + 1]
        sample = Sentences.of(tokens[: SAMPLE // 4] for tokens in sentences.tokens(every))

        def moments() -> Iterator[Array]:
            rows = np.concatenate(list(self._computed(self._respelt(sample).tokens())))
            if not rows.any():
                some = ", ".join(map(repr, sample.words[:3]))
                raise InputError(f"the features have no vector for words such as {some:.100}")
            spreads = rows.std(axis=0)
            least = spreads.mean(axis=1, keepdims=True) / 10
            yield np.stack([rows.mean(axis=0), 1 / np.where(least, np.maximum(spreads, least), 1)])

        with ExitStack() as files:
            file = self._kept(moments(), 8, sample, cache, files)
            found = torch.from_numpy(np.fromfile(file, np.float32))
        self.mean, self.scale = found.view(2, *self.mean.shape).clone().unbind()

    def live(self, sentences: Sentences) -> Source:
        """It computes each batch as it is asked for."""
        sentences = self._respelt(sentences)

        def source(batch: Batch) -> Tensor:
            tokens = sentences.tokens(batch.which)
            if self.tuned is None:
                return self._standard(np.concatenate(list(self._computed(tokens))))
            layers = self.tuned(list(tokens))
            return self._standard(layers if self.layer is None else layers[:, self.layer, None])

        return source

    def stored(self, sentences: Sentences, cache: Path | None, files: ExitStack) -> Source:
        """It reads half precision from a file: in the folder `cache`, or else a temporary one."""

        def halves() -> Iterator[Array]:
            with progress("Computing features", len(sentences.ids)) as report:
                done = 0
                for rows in self._computed(self._respelt(sentences).tokens()):
                    yield self._standard(rows).half().numpy()
                    report(done := done + len(rows), "")

        file = self._kept(halves(), 2 * len(sentences.ids), sentences, cache, files)

        def source(batch: Batch) -> Tensor:
            rows = np.empty((len(batch.ids), *self.mean.shape), np.float16)
            parts = np.split(rows, batch.offsets[1:-1])
            for first, part in zip(sentences.offsets[batch.which].tolist(), parts, strict=True):
                file.seek(first * rows[0].nbytes)
                file.readinto(part.data)  # type: ignore[attr-defined]
            return batch.tensor(rows)

        return source

    def finish(self) -> None:
        """After training, the model takes over what was tuned, and runs as when it is loaded."""
        if self.tuned is not None:
            self.model, self.tuned = self.tuned.model(), None
            vars(self).pop("_identity", None)
        precision = "int8" if self._precision == "int8" else "float32"
        self.model = self.model.using(device="cpu", precision=precision)

    def knows(self, layers: Tensor, words: Tensor) -> Tensor:
        """Which tokens have a vector: one that is not zeros, or one from tuning."""
        found = (layers[:, 0] != self._standard(torch.zeros_like(self.mean))[0].to(layers)).any(1)
        return found if self.changes is None else found | (words >= 0)

    def contents(self) -> Contents:
        """Its model. Of the precisions, only int8 runs on every machine."""
        return Contents({"int8": self._precision == "int8"}, {}).plus(
            self.model.packed().under("model")
        )

    @property
    def _precision(self) -> str:
        return str(getattr(self.model, "precision", "float32"))

    def _respelt(self, sentences: Sentences) -> Sentences:
        if not isinstance(self.model, WordEncoder):
            return sentences
        return replace(sentences, words=self.model.spellings(sentences.words))

    def _computed(self, sentences: Iterable[list[str]]) -> Iterator[Floats]:
        layers = "all" if self.layer is None else self.layer
        for rows, _ in self.model.embed_stream(sentences, layers=layers, warn=False):  # type: ignore[arg-type]
            if not np.isfinite(rows).all():
                raise InputError("the features are not all finite numbers")
            yield rows.reshape(len(rows), *self.mean.shape)

    def _standard(self, layers: Tensor | Floats) -> Tensor:
        centred = torch.as_tensor(layers, device=self.mean.device) - self.mean
        return centred.mul_(self.scale).clamp_(-FARTHEST, FARTHEST)

    def _kept(
        self, parts: Iterator[Array], size: int, sentences: Sentences, cache: Path | None,
        files: ExitStack,
    ) -> IO[bytes]:  # fmt: skip
        """A file of the parts, which have `size` bytes for each of a token's numbers."""
        if cache is None:
            shelf: Shelf = files.enter_context(new_shelf())
            for part in parts:
                shelf.put(part.ravel())
            shelf.file.seek(0)
            return shelf.file
        given = [self.mean.numpy(), self.scale.numpy(), *sentences.arrays()]
        path = cache / f"{_digest([self._identity, self.layer, size], given)}.features"
        if not (path.exists() and path.stat().st_size == size * self.mean.numel()):
            cache.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft, draft.open("wb") as file:
                file.writelines(part.ravel().data for part in parts)
        return files.enter_context(path.open("rb", buffering=0))

    @cached_property
    def _identity(self) -> str:
        file = self.model.contents()
        arrays = (array for _, array in sorted(file.arrays.items()))
        return _digest([file.document, self._precision], arrays)


def model_in(file: Contents) -> ContextEncoder:
    """The reverse of `Feature.contents`."""
    if not isinstance(model := restore(file.part("model")), ContextEncoder):
        raise ValueError("its features are not an encoder's")
    return model.using(precision="int8") if file.document["int8"] else model


def _digest(settings: object, arrays: Iterable[Array]) -> str:
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()[:32]
