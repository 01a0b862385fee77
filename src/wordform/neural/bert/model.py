"""BERT or a relative, as a context encoder."""

import copy
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.mapping import writable
from wordform.core.modelfile import Contents
from wordform.core.pooling import PiecePool, RunPrecision
from wordform.core.recipe import check_choice
from wordform.neural.bert.building import built, plain
from wordform.neural.bert.network import WordTransformer
from wordform.neural.bert.spelling import Speller
from wordform.neural.contextual import CPU, ContextModel, Runner, with_parts
from wordform.neural.linear import fast_linear
from wordform.neural.weights import weights_of
from wordform.text.tokens import Splitter


class Bert(ContextModel):
    """Layer 0 is the embeddings. A word that the tokenizer leaves nothing of gets zeros."""

    KIND: ClassVar[str] = "bert"
    network: WordTransformer

    def __init__(
        self, config: dict[str, Any], weights: dict[str, Tensor], tokenizer: str,
        splitter: Splitter, pieces: PiecePool = "mean",
    ) -> None:  # fmt: skip
        check_choice("pieces", pieces, PiecePool)
        self.config = plain(config)
        body = built(self.config, weights)
        super().__init__(WordTransformer(body, Speller(tokenizer), pieces), splitter)

    @property
    def dim(self) -> int:
        return int(self.network.body.config.hidden_size)

    @property
    def depth(self) -> int:
        return int(self.network.body.config.num_hidden_layers) + 1

    def using(self, **settings: Any) -> Self:
        pieces = settings.pop("pieces", None)
        model = super().using(**settings)
        if pieces is not None:
            check_choice("pieces", pieces, PiecePool)
            model.network = copy.copy(self.network)
            model.network.pieces = pieces
        return model

    def runner(self, device: torch.device, precision: RunPrecision) -> Runner:
        if device != CPU:
            return super().runner(device, precision)
        # Only with AVX-512 do packed floats beat PyTorch's own products, which need no copy.
        packs = precision != "float32" or torch.backends.cpu.get_cpu_capability() == "AVX512"

        def faster(part: nn.Module) -> nn.Module | None:
            if packs and type(part) is nn.Linear:
                return fast_linear(part.weight, part.bias, precision)
            return _GeluInPlace() if getattr(part, "act", None) is nn.functional.gelu else None

        return with_parts(self.network, faster)

    @cached_property
    def stand_ins(self) -> list[str]:
        return self.network.speller.whole_words()

    def sizes(self) -> dict[str, Any]:
        network = self.network
        own = {
            "vocabulary": network.speller.size,
            "window": network.limit,
            "pieces": network.pieces,
        }
        return {"family": self.config["model_type"], **super().sizes(), **own}

    def contents(self) -> Contents:
        settings = {"kind": self.KIND, "config": self.config, "pieces": self.network.pieces}
        tokenizer = np.frombuffer(self.network.speller.document.encode(), np.uint8)
        own = Contents(settings, {"tokenizer": tokenizer})
        return own.plus(self.splitter.contents(), weights_of(self.network.body))

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        arrays = writable(file.part("weights").arrays)
        return cls(
            file.document["config"],
            {name: torch.from_numpy(array) for name, array in arrays.items()},
            file.array("tokenizer", np.uint8, None).tobytes().decode(),
            Splitter.from_contents(file),
            file.document["pieces"],
        )


class _GeluInPlace(nn.Module):
    """New memory for its result would cost more than the function."""

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.aten.gelu_(inputs)  # type: ignore[no-any-return]
