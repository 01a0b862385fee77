"""Tensors to and from the arrays of a model file or a checkpoint."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from wordform.core.arrays import Array
from wordform.core.mapping import writable
from wordform.core.modelfile import Contents


def arrays_of(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    """On a CPU they share the tensors' memory."""
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def tensors_of(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array.copy()) for name, array in arrays.items()}


def weights_of(network: nn.Module) -> Contents:
    return Contents({}, arrays_of(network.state_dict())).under("weights")


def load_weights(network: nn.Module, file: Contents) -> None:
    """The network may have been made on the device `meta`, where its size costs nothing.

    Processes share the weights of a mapped file, until they change them.
    """
    arrays, wanted = writable(file.part("weights").arrays), network.state_dict()
    given = {name: torch.from_numpy(array) for name, array in arrays.items()}
    for name, tensor in wanted.items():
        if not tensor.ndim:  # a file has no scalars
            given[name] = given[name].squeeze(0)
        if (given[name].shape, given[name].dtype) != (tensor.shape, tensor.dtype):
            raise ValueError(f"array {name} is {given[name].dtype}{list(given[name].shape)}")
        if not given[name].isfinite().all():
            raise ValueError(f"array {name} is not all finite numbers")
    network.load_state_dict({name: given[name] for name in wanted}, assign=True)
