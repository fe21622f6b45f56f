"""Low-rank adaptation (LoRA; Hu et al. 2021): trainable updates of a network's linear layers."""

import hashlib
from collections.abc import Iterable, Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

type LoraFactors = Mapping[str, tuple[Tensor, Tensor]]  # weight name -> (up, down)


class LoraLinear(nn.Module):
    """A frozen linear layer plus the trainable update `up @ down`. `up` starts at zero.

    The update is a separate branch: adding it to the weight first would need the gradient of the
    full matrix, which is a third of a training step.
    """

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base, bound = base, base.in_features**-0.5
        self.up = nn.Parameter(base.weight.new_zeros(base.out_features, rank))
        self.down = nn.Parameter(base.weight.new_empty(rank, base.in_features))
        nn.init.uniform_(self.down, -bound, bound)

    @property
    def weight(self) -> Tensor:
        """The updated weight, for attention layers that read it instead of calling the layer."""
        return torch.addmm(self.base.weight, self.up, self.down)

    @property
    def bias(self) -> Tensor | None:
        return self.base.bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        outputs = torch.addmm(self.base(rows), F.linear(rows, self.down), self.up.T)
        return outputs.unflatten(0, inputs.shape[:-1])


def attach_lora(network: nn.Module, rank: int) -> None:
    """Freeze `network`, and give each of its linear layers a trainable update of that `rank`."""
    network.requires_grad_(False)
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Linear):
            network.set_submodule(name, LoraLinear(module, rank))


def detach_lora(network: nn.Module, weight_averaging: float = 0) -> LoraFactors:
    """Undo `attach_lora`: restore the original layers, and return the updates' factors, scaled so
    that merging them averages the trained weights with that fraction of the original ones."""
    factors = {}
    for name, module in list(network.named_modules()):
        if isinstance(module, LoraLinear):
            up, down = module.up.detach().cpu(), module.down.detach().cpu()
            factors[f"{name}.weight"] = (1 - weight_averaging) * up, down
            network.set_submodule(name, module.base)
    network.requires_grad_(True)
    return factors


@torch.no_grad()
def merge_lora(network: nn.Module, factors: LoraFactors) -> None:
    """Add each update in `factors` to the weight of the same name."""
    for name, (up, down) in factors.items():
        weight = network.get_parameter(name)
        weight.addmm_(up.to(weight), down.to(weight))


def hash_base_weights(network: nn.Module, names: Iterable[str]) -> str:
    """Hash the weights `names` of `network` in bfloat16, so that a copy saved in that precision
    has the same hash. A missing weight counts as empty."""
    digest, weights = hashlib.sha256(), network.state_dict()
    for name in sorted(names):
        digest.update(weights.get(name, torch.empty(0)).cpu().bfloat16().view(torch.uint8).numpy())
    return digest.hexdigest()
