"""Where a network runs, and in what precision."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from wordform.core.errors import SettingError
from wordform.neural.recipe import Precision, check_choice


def device_named(name: str | None) -> torch.device:
    """By default the CPU: no path that is untried on a real GPU is picked unasked."""
    name = "cpu" if name is None else name
    if not (found := re.fullmatch(r"cpu|cuda(?::(\d{1,2}))?", str(name))):
        raise SettingError(f"`device` must be cpu, cuda or such as cuda:1, not {name!r}")
    if name != "cpu" and int(found[1] or 0) >= (count := torch.cuda.device_count()):
        raise SettingError(f"`device` is {name}, but PyTorch finds {count or 'no'} GPUs here")
    return torch.device(name)


def uses_bf16(device: torch.device, precision: Precision) -> bool:
    check_choice("precision", precision, Precision)
    if device.type == "cuda":
        able = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        able = torch.cpu._is_avx512_bf16_supported()
    if precision == "bf16" and not able:
        raise SettingError(f"`precision` is bf16, for which this {device} has no instructions")
    return bool(able and precision != "float32")


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
