"""A linear layer with int8 weights and uint8 activations, computed by oneDNN.

A transformer's activations have outlier channels, which would take up the whole 8-bit range. Each
group of channels is therefore multiplied by an orthogonal Hadamard matrix, which spreads an outlier
over the group, and the weights are multiplied by the same matrix, which preserves the product.
Each token then gets its own scale. No calibration data is needed, so the method suits any weights.
"""

from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, nn

from edgecache.acceleration.int8_convolution import MAX_QUANTIZED_WEIGHT

# On SigLIP 2, groups of 16 double the error of the features. The rotation's cost is proportional.
ROTATION_SIZE = 32
_MAX_ACTIVATION = 127
_ZERO_POINT = 128
_MIN_MAGNITUDE = 1e-12  # keeps the scale of a row of zeros positive
# Stride, padding, dilation and groups. As a 1x1 convolution the product is up to 30% faster than
# oneDNN's matmul on short sequences, because only the convolution prepacks its weights for AVX2.
_CONVOLUTION_LAYOUT = (1, 1), (0, 0), (1, 1), 1


class Int8Linear(nn.Module):
    """An inference-only approximation of `linear`, whose `in_features` must be a multiple of
    `ROTATION_SIZE`. Its output is float32, and each row depends only on the same row of the input.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, scales = _rotate_and_scale(linear.weight.detach().cpu(), MAX_QUANTIZED_WEIGHT)
        self._weight, self._scales = weight.round_().to(torch.int8), scales[:, 0]
        self._weight_zero_points = torch.zeros(len(weight), dtype=torch.long)
        self._zero_point_correction = -_ZERO_POINT * weight.sum(1) * self._scales
        self._bias = torch.zeros(len(weight))
        if linear.bias is not None:
            self._bias.copy_(linear.bias.detach())

    @cached_property
    def _packed_weight(self) -> Tensor:
        return torch.ops.onednn.qconv_prepack(
            self._weight[..., None, None], self._scales, 1.0, 0, *_CONVOLUTION_LAYOUT, None
        )

    def __getstate__(self) -> dict[str, Any]:
        """Omit the packed weight, an opaque oneDNN tensor that cannot be pickled or copied."""
        return {key: value for key, value in vars(self).items() if key != "_packed_weight"}

    def forward(self, inputs: Tensor) -> Tensor:
        rows, scales = _rotate_and_scale(inputs.flatten(0, -2), _MAX_ACTIVATION)
        # The cast truncates. torch vectorizes it through int16, but not directly to uint8.
        quantized = rows.add_(_ZERO_POINT + 0.5).short().byte()
        products = torch.ops.onednn.qconv_pointwise(
            quantized.view(1, len(rows), 1, -1).permute(0, 3, 1, 2),
            1.0,
            0,
            self._packed_weight,
            self._scales,
            self._weight_zero_points,
            self._zero_point_correction,
            *_CONVOLUTION_LAYOUT,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        outputs = products.permute(0, 2, 3, 1).reshape(len(rows), -1)
        torch.addcmul(self._bias, outputs, scales, out=outputs)
        return outputs.view(*inputs.shape[:-1], -1)


@cache
def is_supported() -> bool:
    """Return True if the CPU has AVX2 and a trial call of torch's private oneDNN ops works."""
    try:
        with torch.random.fork_rng([]):
            Int8Linear(nn.Linear(ROTATION_SIZE, ROTATION_SIZE))(torch.ones(1, ROTATION_SIZE))
    except (AttributeError, RuntimeError):
        return False
    return bool(torch.cpu.get_capabilities().get("avx2"))


def _rotate_and_scale(rows: Tensor, max_value: int) -> tuple[Tensor, Tensor]:
    """Return the rotated `rows` (N, width) scaled to ±`max_value`, and their scales (N, 1)."""
    groups = rows.float().reshape(-1, ROTATION_SIZE)
    rotated = torch.empty(rows.shape)
    torch.mm(groups, _create_rotation(), out=rotated.view(groups.shape))  # `out` evades autocast
    # Two reductions are 15 times as fast as `aminmax` or the infinity norm.
    magnitudes = torch.maximum(rotated.amax(1, keepdim=True), -rotated.amin(1, keepdim=True))
    scales = magnitudes.clamp_(min=_MIN_MAGNITUDE).div_(max_value)
    return rotated.mul_(scales.reciprocal()), scales


@cache
def _create_rotation() -> Tensor:
    """Return an orthogonal Hadamard matrix of order `ROTATION_SIZE`.

    The rows of Sylvester's matrix are multiplied by the Rudin-Shapiro sequence. Otherwise the mean
    of a group, which is not zero after an activation function, would become an outlier.
    """
    indices = range(ROTATION_SIZE)
    signs = [
        [(-1) ** ((row & column).bit_count() + (row & row >> 1).bit_count()) for column in indices]
        for row in indices
    ]
    return torch.tensor(signs) / ROTATION_SIZE**0.5
