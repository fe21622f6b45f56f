"""A caller's own `nn.Module` as a backbone. A model file stores its weights, but never its code."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from edgecache.errors import EdgecacheError, get_first_line
from edgecache.models.config import MODULE_PREFIX


def get_module_name(module: nn.Module) -> str:
    """Return the `backbone` of a recipe or configuration that stands for `module`."""
    return MODULE_PREFIX + type(module).__name__


def unwrap_module(backbone: nn.Module | None) -> nn.Module | None:
    """Return the module in a `ModuleBackbone`, and None for any other backbone."""
    return backbone.module if isinstance(backbone, ModuleBackbone) else None


class ModuleBackbone(nn.Module):
    """A CPU float32 copy of `module`, with the attributes of a timm backbone.

    `module` maps (N, 3, size, size) to (N, width), or to (N, width, H, W), which is averaged.
    """

    def __init__(self, module: nn.Module, size: int) -> None:
        super().__init__()
        self.module = copy.deepcopy(module)
        normalization = {"mean": IMAGENET_DEFAULT_MEAN, "std": IMAGENET_DEFAULT_STD}
        self.pretrained_cfg = normalization | dict(getattr(module, "pretrained_cfg", {}))
        self.to("cpu", torch.float32).eval()
        self.num_features = self.head_hidden_size = self._measure_width(size)

    def forward(self, images: Tensor) -> Tensor:
        features = self.module(images.contiguous())
        is_feature_map = isinstance(features, Tensor) and features.ndim == 4
        return features.mean((2, 3)) if is_feature_map else features

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """Keep the default memory format: `Tensor.view` fails on channels-last activations."""

        def convert(tensor: Tensor) -> Tensor:
            result = fn(tensor)
            if result.ndim == 4 and result.stride(3) != 1:
                return result.clone(memory_format=torch.contiguous_format)
            return result

        return super()._apply(convert, recurse)

    @torch.no_grad()
    def _measure_width(self, size: int) -> int:
        """Return the output width. The forward pass also initializes lazy layers."""
        name, shape = type(self.module).__name__, (2, 3, size, size)
        try:
            features = self(torch.zeros(shape))
        except (RuntimeError, AssertionError, ValueError) as error:
            raise EdgecacheError(
                f"the backbone {name} fails on an input of shape {shape}, whose side is rbte.size: "
                f"{get_first_line(error)}"
            ) from error
        if not isinstance(features, Tensor) or features.ndim != 2 or len(features) != shape[0]:
            actual = tuple(features.shape) if isinstance(features, Tensor) else type(features)
            raise EdgecacheError(
                f"the backbone {name} must return a tensor (N, width) or (N, width, H, W), "
                f"got {actual} for N={shape[0]}"
            )
        return features.shape[1]
