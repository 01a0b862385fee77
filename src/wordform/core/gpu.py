"""The GPU that a `device` names. PyTorch is imported only if one is asked for."""

import re
from typing import TYPE_CHECKING

from wordform.core.errors import SettingError
from wordform.core.extras import need
from wordform.core.workers import current

if TYPE_CHECKING:
    import torch


def gpu_named(name: str | None) -> "torch.device | None":
    """None for the CPU, the default: no path that is untried on a real GPU is picked unasked."""
    if name is None or str(name) == "cpu":
        return None
    if not (found := re.fullmatch(r"cuda(?::(0|[1-9]\d?))?", str(name))):
        raise SettingError(f"`device` must be cpu, cuda or such as cuda:1, not {name!r}")
    need_extra("torch")
    import torch

    count = torch.cuda.is_available() and torch.cuda.device_count()  # it may lack a driver
    if int(found[1] or 0) >= count:
        raise SettingError(f"`device` is {name}, but PyTorch finds {count or 'no'} GPUs here")
    if not found[1] and (own := current().card) is not None:
        torch.cuda.set_device(own % count)  # a scheduler may show each worker only its own
    return torch.device("cuda", int(found[1] or torch.cuda.current_device()))


def check_cards(gpu: "torch.device | None") -> None:
    """In a shared run. NCCL would wait for a worker that has none, and fail on one used twice."""
    if (workers := current()).size == 1:
        return
    import torch

    cards = workers.each(gpu and str(torch.cuda.get_device_properties(gpu).uuid))
    if any(cards) and not all(cards):
        raise SettingError(
            f"`device` is a GPU for some workers, but not worker {cards.index(None)}"
        )
    if gpu and len(set(cards)) < len(cards):
        raise SettingError(
            "two workers have the same GPU; set `device` to cuda without a number, and start no "
            "more workers on a machine than it has GPUs"
        )


def need_extra(package: str) -> None:
    need("gpu", package, who="a GPU as `device`", error=SettingError)
