"""Token merging (Bolya et al. 2023) in a vision transformer, whose cost is linear in its tokens.

Much of a sketch is blank paper, whose tokens are nearly equal after the first block. They cannot be
dropped, since the network stores global information in them, but they can be averaged.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn

# The token count falls linearly to the first fraction, which it reaches at that fraction of the
# depth. That is 70% of the arithmetic. With fewer tokens, the features' error rises quickly.
_FINAL_TOKEN_FRACTION = 0.5
_MERGING_DEPTH_FRACTION = 0.75


class MergingBlocks(nn.Sequential):
    """Transformer blocks, on a CPU, that merge similar tokens before each block but the first.

    The output has a row for each input token: that of the token into which it was merged.
    """

    def forward(self, tokens: Tensor) -> Tensor:
        sample_count, token_count, width = tokens.shape
        sizes = tokens.new_ones(sample_count, token_count, dtype=torch.float32)
        indices = torch.arange(token_count).expand(sample_count, -1)
        for depth, block in enumerate(self):
            progress = min(1, depth / (_MERGING_DEPTH_FRACTION * len(self)))
            kept_count = round(token_count * (1 - progress * (1 - _FINAL_TOKEN_FRACTION)))
            if kept_count < tokens.shape[1]:
                destinations = assign_tokens(tokens, sizes, kept_count)
                tokens, sizes = _average_tokens(tokens, sizes, destinations, kept_count)
                indices = destinations.gather(1, indices)
            # With this bias, a token gets the attention of all the tokens that it stands for.
            tokens = block(tokens, attn_mask=sizes.log()[:, None, None])
        return tokens.gather(1, indices[..., None].expand(-1, -1, width))


@torch.no_grad()
def assign_tokens(tokens: Tensor, sizes: Tensor, kept_count: int) -> Tensor:
    """Return the new index (N, tokens), below `kept_count`, of each of `tokens` (N, tokens, width).

    Tokens at even indices merge into ones at odd indices. The pairs are those that add least to the
    squared error (Ward's criterion), which on sketches halves the error of cosine similarity.
    `sizes` (N, tokens) is the number of original tokens in each.
    """
    with torch.autocast("cpu", enabled=False):
        distances = torch.cdist(tokens[:, ::2].float(), tokens[:, 1::2].float()).square()
    costs, partners = (distances / (1 / sizes[:, ::2, None] + 1 / sizes[:, None, 1::2])).min(2)
    merged = costs.topk(tokens.shape[1] - kept_count, largest=False).indices
    destinations = torch.ones_like(sizes).scatter_(1, 2 * merged, 0).cumsum(1).long() - 1
    partner_destinations = destinations.gather(1, 2 * partners.gather(1, merged) + 1)
    return destinations.scatter_(1, 2 * merged, partner_destinations)


def _average_tokens(
    tokens: Tensor, sizes: Tensor, destinations: Tensor, kept_count: int
) -> tuple[Tensor, Tensor]:
    """Return the size-weighted mean and the total size of the tokens at each destination."""
    new_sizes = sizes.new_zeros(len(sizes), kept_count).scatter_add_(1, destinations, sizes)
    weighted = tokens * (sizes / new_sizes.gather(1, destinations))[..., None]
    rows = destinations + kept_count * torch.arange(len(tokens))[:, None]
    means = weighted.new_zeros(new_sizes.numel(), tokens.shape[2])
    means.index_add_(0, rows.flatten(), weighted.flatten(0, 1))
    return means.unflatten(0, new_sizes.shape), new_sizes


def set_token_merging(network: nn.Module, is_enabled: bool) -> None:
    """Switch merging on or off in each timm vision transformer in `network` that has no class
    token. The `state_dict` does not change."""
    for module in list(network.modules()):
        if (
            isinstance(module, VisionTransformer)
            and not module.num_prefix_tokens
            and all(type(block) is Block for block in module.blocks)
        ):
            module.blocks = (MergingBlocks if is_enabled else nn.Sequential)(*module.blocks)


@contextmanager
def merge_tokens(network: nn.Module) -> Iterator[None]:
    """Within the block, `network` merges tokens."""
    set_token_merging(network, True)
    try:
        yield
    finally:
        set_token_merging(network, False)
