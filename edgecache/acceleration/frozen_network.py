"""Fast inference-only copies of backbones, with int8 transformer blocks on a CPU."""

import copy
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import torch
from timm.layers import Attention
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from edgecache.acceleration import int8_linear
from edgecache.acceleration.int8_linear import ROTATION_SIZE, Int8Linear
from edgecache.acceleration.token_merging import set_token_merging
from edgecache.runtime.devices import autocast, get_fast_dtype, unfuse_attention
from edgecache.runtime.threads import limit_torch_threads

_MIN_INT8_WIDTH = 384  # in narrower layers, quantizing the input costs most of the gain
_CPU_BATCH_SIZE = 16  # the activations of more samples would overflow the CPU cache


class FrozenNetwork:
    """A fast copy of `network` on `device`, which later changes to `network` do not affect.

    On a CPU with AVX2 and without bfloat16, the blocks of a timm vision transformer anywhere in
    `network` run in int8, at any sequence length. Other layers use `get_fast_dtype(device)`.
    `module` is the copy, and `dtype` the type in which it does most of its arithmetic.
    `merge_tokens` allows token merging, which is used only on a CPU.
    """

    def __init__(
        self, network: nn.Module, device: torch.device, merge_tokens: bool = False
    ) -> None:
        self.device, self.dtype = device, get_fast_dtype(device)
        layers = list(iter_int8_layers(network))
        replacements = {}
        if layers and is_int8_fastest(device):
            replacements = {id(layer): Int8Linear(layer) for layer in layers}
        # With `replacements` as its memo, `deepcopy` substitutes the layers and copies the rest.
        self.module = copy.deepcopy(network, dict(replacements))
        self.module.eval().requires_grad_(False).to(device).to(memory_format=torch.channels_last)
        for layer in self.module.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                layer.to(self.dtype)  # once, where autocast would cast on every call
        unfuse_attention(self.module, device)
        set_token_merging(self.module, merge_tokens and device.type == "cpu")
        if replacements:
            self.dtype = torch.int8

    def __call__(self, inputs: Tensor) -> Tensor:
        """Return the outputs for a batch of `inputs` of any size, on `device`."""
        inputs = inputs.to(self.device)
        if self.device.type != "cpu":
            return self._run_batch(inputs)
        if self.dtype != torch.int8:
            return torch.cat([self._run_batch(batch) for batch in inputs.split(_CPU_BATCH_SIZE)])
        # Samples run separately: quantization would amplify the rounding differences that the
        # batch's shape causes in float layers. A thread for each is faster than sharing each one.
        samples, thread_count = inputs.split(1), torch.get_num_threads()
        if thread_count == 1 or len(samples) < thread_count:
            return torch.cat([self._run_batch(sample) for sample in samples])
        with limit_torch_threads(1):
            executor = _get_executor(thread_count, os.getpid())
            return torch.cat(list(executor.map(self._run_batch, samples)))

    def _run_batch(self, batch: Tensor) -> Tensor:
        with torch.inference_mode(), autocast(self.device):
            return self.module(batch)


@lru_cache(1)
def _get_executor(thread_count: int, _process_id: int) -> ThreadPoolExecutor:
    """Threads are reused, because each has its own cache of oneDNN kernels, which is slow to fill.
    A forked process has none of its parent's threads, and so gets a new executor."""
    return ThreadPoolExecutor(thread_count, "", torch.set_num_threads, (1,))


def is_int8_fastest(device: torch.device) -> bool:
    is_float32_cpu = device.type == "cpu" and get_fast_dtype(device) == torch.float32
    return is_float32_cpu and int8_linear.is_supported()


def iter_int8_layers(network: nn.Module) -> Iterator[nn.Linear]:
    """Yield the linear layers of the transformer blocks in `network` that are worth quantizing."""
    blocks = [
        block
        for block in network.modules()
        if isinstance(block, Block) and type(block.attn) is Attention
    ]
    for block in blocks:
        for layer in block.modules():
            if (
                isinstance(layer, nn.Linear)
                and type(layer).forward is nn.Linear.forward
                and layer.in_features % ROTATION_SIZE == 0
                and min(layer.in_features, layer.out_features) >= _MIN_INT8_WIDTH
                # On sketches, this one layer would cause more error than all the others together.
                and layer not in blocks[0].attn.proj.modules()
            ):
                yield layer
