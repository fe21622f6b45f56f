import pytest
import torch
from timm.models.vision_transformer import VisionTransformer

import edgecache
from edgecache.acceleration import frozen_network
from edgecache.acceleration.frozen_network import FrozenNetwork
from edgecache.acceleration.token_merging import assign_tokens, merge_tokens
from edgecache.pipelines.evaluate.zero_shot import load_zero_shot_recipe
from edgecache.runtime import devices
from edgecache.train.classification.model_config import create_model_config

CPU = torch.device("cpu")


def create_transformer(**options):
    """Without position embeddings, equal patches stay equal tokens."""
    torch.manual_seed(0)
    sizes = {"img_size": 32, "patch_size": 4, "embed_dim": 16, "depth": 4, "num_heads": 2}
    options = {"class_token": False, "global_pool": "map", "pos_embed": "none"} | options
    network = VisionTransformer(**sizes, num_classes=0, **options)
    for parameter in network.blocks.parameters():  # large enough for attention to matter
        parameter.data.normal_(std=0.3)
    return network


def record_token_counts(network):
    counts = []
    for block in network.blocks:
        block.register_forward_pre_hook(lambda _, inputs: counts.append(inputs[0].shape[1]))
    return counts


def test_merging_blank_patches_changes_neither_outputs_nor_gradients():
    network, images = create_transformer(), torch.ones(2, 3, 32, 32)
    images[0, :, 4:8, 8:20], images[1, :, 16:28, :4] = torch.rand(3, 4, 12), torch.rand(3, 12, 4)
    counts, keys = record_token_counts(network), list(network.state_dict())

    def compute_outputs_and_gradients():
        outputs = network(images)
        return outputs, torch.autograd.grad(outputs.square().sum(), network.blocks.parameters())

    with merge_tokens(network):
        actual = compute_outputs_and_gradients()
        assert list(network.state_dict()) == keys
    torch.testing.assert_close(actual, compute_outputs_and_gradients(), atol=1e-4, rtol=1e-3)
    assert counts == [64, 53, 43, 32] + 4 * [64]


def test_assignment_prefers_small_tokens_at_equal_distance():
    tokens = torch.tensor([[0.0, 1, 10, 11], [0, 1, 10, 11]])[..., None]
    sizes = torch.tensor([[9.0, 9, 1, 1], [1, 1, 9, 9]])
    assert assign_tokens(tokens, sizes, 3).tolist() == [[0, 1, 2, 2], [0, 0, 1, 2]]


@pytest.mark.parametrize(
    ("has_class_token", "is_allowed", "expected_count"),
    [(False, True, 32), (False, False, 64), (True, True, 65)],
)
def test_frozen_copy_merges_only_if_allowed(has_class_token, is_allowed, expected_count):
    network, images = create_transformer(class_token=has_class_token), torch.rand(1, 3, 32, 32)
    counts = record_token_counts(network)
    FrozenNetwork(network, CPU, is_allowed)(images)
    network(images)
    assert (counts[3], counts[7]) == (expected_count, 64 + has_class_token)


def test_merging_runs_in_bfloat16(monkeypatch):
    for module in (frozen_network, devices):
        monkeypatch.setattr(module, "get_fast_dtype", lambda _: torch.bfloat16)
    network, images = create_transformer(), torch.ones(2, 3, 32, 32)
    images[:, :, 4:8, 8:20] = torch.rand(2, 3, 4, 12)
    outputs = FrozenNetwork(network, CPU, merge_tokens=True)(images)
    torch.testing.assert_close(outputs.float(), network(images), atol=0.01, rtol=0.05)


def test_default_model_merges_tokens_and_its_baseline_does_not(tiny_clip):
    recipe = edgecache.Recipe.load("default", **tiny_clip)
    config = create_model_config(recipe, ["a", "b"], {})
    assert config.merge_tokens
    assert not load_zero_shot_recipe(config, recipe).merge_tokens
