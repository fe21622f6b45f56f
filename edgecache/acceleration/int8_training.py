"""Running a transformer's frozen layers in int8 while its LoRA weights train on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from edgecache.acceleration.frozen_network import is_int8_fastest, iter_int8_layers
from edgecache.acceleration.int8_linear import ROTATION_SIZE, Int8Linear


class _FrozenLinear(torch.autograd.Function):
    """Applies `layer`, and computes the input's gradient with `transposed_layer`."""

    @staticmethod
    def forward(ctx: Any, layer: nn.Module, transposed_layer: nn.Module, inputs: Tensor) -> Tensor:
        ctx.transposed_layer = transposed_layer
        return layer(inputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transposed_layer(*gradients)


@contextmanager
def quantize_frozen_layers(network: nn.Module, device: torch.device) -> Iterator[None]:
    """Within the block, run the frozen layers of `network` in int8, forward and backward, if that
    is fastest on `device`. The `state_dict` does not change, so any device can resume the run."""
    layers = [
        layer
        for layer in iter_int8_layers(network)
        if not layer.weight.requires_grad
        and layer.out_features % ROTATION_SIZE == 0
        and is_int8_fastest(device)
    ]
    for layer in layers:
        transposed = nn.Linear(layer.out_features, layer.in_features, False, device="meta")
        transposed.weight = nn.Parameter(layer.weight.T)
        int8_layers = Int8Linear(layer), Int8Linear(transposed)
        vars(layer)["forward"] = partial(_FrozenLinear.apply, *int8_layers)
    try:
        yield
    finally:
        restore_float_layers(network)


def restore_float_layers(network: nn.Module) -> None:
    """Undo `quantize_frozen_layers`, also in a copy that was made within its block."""
    for layer in iter_int8_layers(network):
        vars(layer).pop("forward", None)
