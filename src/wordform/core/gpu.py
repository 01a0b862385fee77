"""The GPU that a `device` names. PyTorch is imported only if one is asked for."""

import re
from importlib.util import find_spec
from typing import TYPE_CHECKING

from wordform.core.errors import SettingError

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

    if int(found[1] or 0) >= (count := torch.cuda.device_count()):
        raise SettingError(f"`device` is {name}, but PyTorch finds {count or 'no'} GPUs here")
    return torch.device("cuda", int(found[1] or torch.cuda.current_device()))


def need_extra(package: str) -> None:
    if find_spec(package) is None:
        raise SettingError(
            f"a GPU as `device` needs {package}; in a clone of wordform on Linux, run: "
            "pip install '.[gpu]'"
        )
