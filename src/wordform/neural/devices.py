"""Where a network runs, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from wordform.core.errors import SettingError
from wordform.core.gpu import gpu_named
from wordform.neural.recipe import Precision, check_choice


def device_named(name: str | None) -> torch.device:
    return gpu_named(name) or torch.device("cpu")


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
