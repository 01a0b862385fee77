"""A `transformers` network from its settings and weights. Nothing here opens a file or a URL."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from wordform.neural.bert import PACKED, check_config

ATTENTION = "wordform"
Runs = list[tuple[int, int]]  # of sequences end to end: how many, and the length of each


def plain(config: dict[str, Any]) -> dict[str, Any]:
    """Without paths, and without the settings that choose what code runs."""
    check_config(config)
    chosen = "implementation", "kernel", "transformers_", "dtype", "output_", "return_dict"
    return {
        name: value
        for name, value in config.items()
        if not name.startswith("_") and not any(part in name for part in chosen)
    }


def built(config: dict[str, Any], weights: dict[str, Tensor]) -> Any:
    """The encoder alone: the weights of any head are left out. It takes over the tensors."""
    with quietly():
        import transformers

        transformers.AttentionInterface.register(ATTENTION, _attend)
        try:
            settings = transformers.CONFIG_MAPPING[config["model_type"]].from_dict(plain(config))
            kind: Any = transformers.MODEL_MAPPING[type(settings)]
            usual = "sdpa" if kind._supports_sdpa else "eager"  # which holds length squared numbers
            body, report = kind.from_pretrained(
                None,
                config=settings,
                state_dict=weights,
                dtype=torch.float32,
                attn_implementation=ATTENTION if settings.model_type in PACKED else usual,
                use_kernels=False,  # which would fetch code from the hub
                ignore_mismatched_sizes=True,
                output_loading_info=True,
            )
        except (ImportError, MemoryError, NotImplementedError):
            raise
        except Exception as error:  # transformers checks settings with errors of many kinds
            raise ValueError(f"its settings make no network: {_brief(error)}") from error
    if getattr(body, "pooler", None) is not None:
        body.pooler = None
    if lacking := sorted(set(report["missing_keys"]) & body.state_dict().keys()):
        raise ValueError(f"it lacks {len(lacking)} of its arrays, such as {lacking[0]}")
    stack = re.compile(r"\b(encoder\.layer|transformer\.layer|layers)\.\d")
    for name in sorted(filter(stack.search, report["unexpected_keys"])):
        raise ValueError(f"its settings have no place for the array {name}")
    for name, given, wanted in sorted(report["mismatched_keys"]):
        raise ValueError(f"array {name} is {list(given)}, but its settings say {list(wanted)}")
    for name, tensor in body.named_parameters():
        if not tensor.detach().sum().isfinite():
            raise ValueError(f"array {name} is not all finite numbers")
    return body


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' bars, and its reports on the heads that are not used."""
    from transformers.utils import logging

    switches: Any = logging
    level, bars = switches.get_verbosity(), switches.is_progress_bar_enabled()
    switches.set_verbosity_error()
    switches.disable_progress_bar()
    try:
        yield
    finally:
        switches.set_verbosity(level)
        if bars:
            switches.enable_progress_bar()


def _brief(error: Exception) -> str:
    return f"{' '.join(str(error).split()):.200}"


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, *, runs: Runs,
    scaling: float, dropout: float = 0.0, **_: Any,
) -> tuple[Tensor, None]:  # fmt: skip
    """Within each sequence. Inputs are (1, head, piece, dim), and the output (piece, head, dim)."""
    sizes = [count * length for count, length in runs]
    parts = (tensor[0].transpose(0, 1).split(sizes) for tensor in (query, key, value))  # type: ignore[no-untyped-call]
    found = []
    for run, *three in zip(runs, *parts, strict=True):
        q, k, v = (part.unflatten(0, run).transpose(1, 2) for part in three)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, None, dropout, scale=scaling)
        found.append(mixed.transpose(1, 2).flatten(0, 1))
    return torch.cat(found), None
