"""Skipping the random initialization of a network whose weights are about to be loaded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_RANDOM_INIT_FUNCTIONS = {"normal_", "uniform_", "kaiming_uniform_"}


class _ZeroInitMode(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        if name == "erfinv_":  # the slow step of a truncated normal, which maps zeros to zeros
            return args[0]
        if name in _RANDOM_INIT_FUNCTIONS:
            tensor = args[0] if args else kwargs["tensor"]
            tensor.detach().zero_()
            return tensor
        return function(*args, **kwargs or {})


@contextmanager
def skip_weight_init() -> Iterator[None]:
    """Fill weights with zeros instead of random values, and preserve torch's RNG state.

    Random initialization takes seconds. The meta device would also skip it, but would leave the
    non-persistent buffers, which no file holds, without values.
    """
    with torch.random.fork_rng([]), _ZeroInitMode():
        yield
