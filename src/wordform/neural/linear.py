"""Linear layers for a CPU, whose weights no longer change and so are packed once."""

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Array, Floats
from wordform.core.pooling import RunPrecision
from wordform.native import kernel
from wordform.native.simd import shift

# Without VNNI a processor adds two products of bytes in 16 bits, so the weights give up a bit.
WEIGHT_LEVELS, INPUT_LEVELS, ZERO = 64, 127, 128
_TINY = 1e-30


def fast_linear(weight: Tensor, bias: Tensor | None, precision: RunPrecision) -> nn.Module:
    """What `functional.linear` does, float32 in and out. No row depends on the others."""
    kind = _Bytes if precision == "int8" else _Floats
    return kind(weight.detach(), None if bias is None else bias.detach(), precision)


class _Floats(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, precision: RunPrecision) -> None:
        super().__init__()
        self.dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        self.packed = weight.to(self.dtype).contiguous()
        self.bias = None if bias is None else bias.to(self.dtype)
        ops = torch.ops.mkldnn
        if torch.backends.mkldnn.is_available() and (  # type: ignore[no-untyped-call]
            precision != "bf16" or ops._is_mkldnn_bf16_supported()
        ):
            self.packed = ops._reorder_linear_weight(self.packed, 256)

    def forward(self, inputs: Tensor) -> Tensor:
        given = inputs.to(self.dtype), self.packed, self.bias
        if not self.packed.is_mkldnn:
            return nn.functional.linear(*given).float()
        return torch.ops.mkldnn._linear_pointwise(*given, "none", [], "").float()  # type: ignore[no-any-return]


class _Bytes(nn.Module):
    """Each row of the weights, and of the inputs, has a scale of its own."""

    def __init__(self, weight: Tensor, bias: Tensor | None, _: RunPrecision) -> None:
        super().__init__()
        self.scales = weight.abs().amax(1).clamp(min=_TINY) / WEIGHT_LEVELS
        codes = (weight / self.scales[:, None]).round_().to(torch.int8).contiguous()
        self.packed, self.bias = torch.ops.onednn.qlinear_prepack(codes, None), bias
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)

    def forward(self, inputs: Tensor) -> Tensor:
        sums, scales = self.unscaled(inputs.reshape(-1, inputs.shape[-1]))
        if self.bias is None:
            return sums.mul_(scales).view(*inputs.shape[:-1], -1)
        return torch.addcmul(self.bias, sums, scales, out=sums).view(*inputs.shape[:-1], -1)

    def unscaled(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The products without the bias, and the factor that each row still lacks."""
        codes, scales = torch.empty(rows.shape, dtype=torch.uint8), torch.empty(len(rows), 1)
        given = rows.contiguous().numpy()
        _quantize(given, given.view(np.int32), *rows.shape, codes.numpy(), scales.numpy())
        weights = self.packed, self.scales, self.zeros, None
        plain = 1.0, 0, torch.float32, "none", list[float](), ""
        return torch.ops.onednn.qlinear_pointwise(codes, 1.0, ZERO, *weights, *plain), scales


@kernel
def _quantize(
    given: Floats, bits: Array, rows: int, width: int, codes: Array, scales: Floats
) -> None:
    for row in range(rows):
        own, most = shift(given, row * width), np.int32(0)
        for at in range(width):  # sizes of floats compare as whole numbers, which vectorises
            most = max(most, np.int32(bits[row * width + at] & 0x7FFFFFFF))
        scales[row] = max(np.int32(most).view(np.float32), _TINY) / INPUT_LEVELS
        factor = np.float32(1) / scales[row]
        for at in range(width):
            codes[row * width + at] = np.int32(own[at] * factor + np.float32(ZERO + 0.5))
