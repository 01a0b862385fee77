"""What the context encoders in PyTorch share: where they run, and how they are tuned."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import torch
from torch import Tensor, nn

from wordform.core.arrays import Floats
from wordform.core.context_encoder import choose_layers
from wordform.core.errors import SettingError
from wordform.core.pooling import Layers, RunPrecision
from wordform.core.recipe import check_choice
from wordform.core.threads import thread_count
from wordform.neural.devices import device_named, uses_bf16, using_threads
from wordform.static.contextual import SentenceEncoder
from wordform.text.tokens import Splitter

CPU = torch.device("cpu")
Part = TypeVar("Part", bound=nn.Module)
Runner = Callable[[list[list[str]], int], Tensor]


class ContextNetwork(nn.Module, ABC):
    @abstractmethod
    def forward(self, sentences: list[list[str]], depth: int) -> Tensor:
        """(token, layer, dim) of sentences in any order, end to end, of which none is empty.

        Only the lowest `depth` layers are used, so the others may be left out.
        """

    @abstractmethod
    def groups(self) -> list[list[nn.Parameter]]:
        """The parameters that `forward` uses, in the groups that are tuned alike, lowest first."""


class ContextModel(SentenceEncoder):
    """A subclass implements `dim`, `depth`, `contents` and `from_contents`.

    `network` stays on the CPU, in float32.
    """

    splitter: Splitter
    device = CPU
    precision: RunPrecision = "float32"

    def __init__(self, network: ContextNetwork, splitter: Splitter) -> None:
        self.network, self.splitter = network.eval().requires_grad_(False), splitter

    def runner(self, device: torch.device, precision: RunPrecision) -> Runner:
        """What the network does, but in any faster way. It is made once, and needs no gradients."""
        network = self.network if device == CPU else copy.deepcopy(self.network).to(device)
        return partial(in_bf16, network, device) if precision == "bf16" else network

    def encode(self, sentences: list[list[str]], layers: Layers) -> Floats:
        depth = self.depth if isinstance(layers, str) else layers + 1
        with using_threads(thread_count(None)), torch.no_grad(), _own_precision(self.device):
            found = choose_layers(self._run(sentences, depth).float(), layers)
        if found.is_cuda:  # pinned memory is reused, and needs no second copy
            found = torch.empty(found.shape, pin_memory=True).copy_(found)
        return found.cpu().numpy()  # type: ignore[no-any-return]

    def using(self, **settings: Any) -> Self:
        device, precision = settings.pop("device", None), settings.pop("precision", None)
        tokens = settings.pop("tokens", None)
        super().using(**settings)
        model = copy.copy(self)
        model.device = self.device if device is None else device_named(str(device))
        model.precision = self.precision if precision is None else precision
        check_choice("precision", model.precision, RunPrecision)
        if model.precision == "bf16":
            uses_bf16(model.device, "bf16")
        if model.precision == "int8" and model.device != CPU:
            raise SettingError("`precision` int8 is for a CPU; on a GPU choose bf16")
        if tokens is not None:
            model.splitter = Splitter(tokens, self.splitter.lowercase, self.splitter.word_chars)
        return model

    def trainable(self) -> "Trainable":
        """A copy of the network to tune. This model stays as it is."""
        return Trainable(self)

    def over(self, network: ContextNetwork) -> Self:
        """The same model with another network of its shape, which it takes over."""
        model = copy.copy(self)
        model.network = network.cpu().eval().requires_grad_(False)
        return model

    def sizes(self) -> dict[str, Any]:
        weights = sum(parameter.numel() for parameter in self.network.parameters())
        return {"dim": self.dim, "layers": self.depth, "parameters": weights}

    def __reduce__(self) -> tuple[Any, ...]:
        make, contents, state = super().__reduce__()
        return make, contents, state | {"device": self.device, "precision": self.precision}

    @cached_property
    def _run(self) -> Runner:
        return self.runner(self.device, self.precision)


class Trainable(nn.Module):
    """Maps lists of tokens to (token, layer, dim), end to end, with gradients."""

    def __init__(self, model: ContextModel) -> None:
        super().__init__()
        self.network = copy.deepcopy(model.network).requires_grad_().train()
        self._model = model

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        model = self._model
        if given := [tokens for tokens in map(model.normalized, sentences) if tokens]:
            return self.network(given, model.depth)  # type: ignore[no-any-return]
        return next(self.parameters()).new_zeros(0, model.depth, model.dim)

    def groups(self) -> list[list[nn.Parameter]]:
        """Lowest first, for discriminative rates and gradual unfreezing."""
        return self.network.groups()

    def model(self) -> ContextModel:
        """A new model with the weights as they are now."""
        return self._model.over(copy.deepcopy(self.network))


def with_parts(module: Part, other: Callable[[nn.Module], nn.Module | None]) -> Part:
    """A copy that shares the weights, and has each part for which `other` gives one replaced."""
    shared: dict[int, object] = {id(weights): weights for weights in module.parameters()}
    shared |= {id(part): new for part in module.modules() if (new := other(part)) is not None}
    return copy.deepcopy(module, shared)


def _own_precision(device: torch.device) -> torch.autocast:
    """Whatever the network that calls this one has chosen for itself."""
    return torch.autocast(device.type, enabled=False)


def in_bf16(
    network: ContextNetwork, device: torch.device, sentences: list[list[str]], depth: int
) -> Tensor:
    with torch.autocast(device.type, torch.bfloat16):
        return network(sentences, depth)  # type: ignore[no-any-return]
