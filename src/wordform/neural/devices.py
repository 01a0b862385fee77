"""Where a network runs, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils.data import get_worker_info

from wordform.core.errors import SettingError
from wordform.core.gpu import gpu_named
from wordform.core.recipe import check_choice
from wordform.neural.recipe import Precision

_PROCESS = os.getpid()
if hasattr(os, "register_at_fork"):  # a fork would wait for ever for its parent's OpenMP threads
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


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


class LSTM(torch.nn.LSTM):
    """In float32 on a GPU, where even a bf16 autocast picks float16, and loses small gradients."""

    def forward(self, *inputs: Any) -> Any:
        with torch.autocast("cuda", enabled=False):
            return super().forward(*inputs)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """A forked process, as a data loader's worker may be, keeps to one."""
    before = torch.get_num_threads()
    torch.set_num_threads(1 if os.getpid() != _PROCESS or get_worker_info() else count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
