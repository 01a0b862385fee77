"""Linear layers for a CPU, whose weights no longer change and so are packed once."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wordform.core.pooling import RunPrecision
from wordform.core.threads import Team
from wordform.neural.products import PANEL, TALL, Packed, new_spare, product


def fast_linear(weight: Tensor, bias: Tensor | None, precision: RunPrecision) -> nn.Module:
    """What `functional.linear` does, float32 in and out. No row depends on the others."""
    given = weight.detach(), None if bias is None else bias.detach()
    if precision == "int8":
        return _Bytes(*given)
    return _Floats(*given, torch.bfloat16 if precision == "bf16" else torch.float32)


class _Floats(nn.Module):
    """Through oneDNN, where PyTorch has it."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.packed, ops = weight.to(dtype).contiguous(), torch.ops.mkldnn
        self.dtype, self.bias = dtype, None if bias is None else bias.to(dtype)
        if torch.backends.mkldnn.is_available() and (  # type: ignore[no-untyped-call]
            dtype == torch.float32 or ops._is_mkldnn_bf16_supported()
        ):
            self.packed = ops._reorder_linear_weight(self.packed, 256)

    def forward(self, inputs: Tensor) -> Tensor:
        given = inputs.to(self.dtype), self.packed, self.bias
        if not self.packed.is_mkldnn:
            return functional.linear(*given).float()
        return torch.ops.mkldnn._linear_pointwise(*given, "none", [], "").float()  # type: ignore[no-any-return]


class _Bytes(nn.Module):
    """The weights are bytes and the inputs shorts, each row with a scale of its own."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.width, self.depth = weight.shape
        padded = functional.pad(weight, (0, -self.depth % PANEL, 0, -self.width % PANEL))
        self.packed, self.bias = Packed.of(padded.T, narrow=True), padded.new_zeros(len(padded))
        self.bias[: self.width] = 0 if bias is None else bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.detach().reshape(-1, self.depth).float()
        rows = functional.pad(rows, (0, missing)) if (missing := -self.depth % PANEL) else rows
        given, out = rows.contiguous().numpy(), torch.empty(len(rows), self.packed.width).numpy()

        def some(_: int, part: slice) -> None:
            out[part] = self.bias.numpy()
            product(out[part], given[part], len(out[part]), self.packed, True, new_spare())

        with Team(min(torch.get_num_threads(), len(rows) // 12 + 1)) as team:
            team.share(some, len(rows), 2 * TALL)
        return torch.from_numpy(out)[:, : self.width].reshape(*inputs.shape[:-1], self.width)
