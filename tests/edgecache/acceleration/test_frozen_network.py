import copy
import pickle

import pytest
import torch
from timm.models.vision_transformer import Block
from torch import nn

from edgecache.acceleration import frozen_network, int8_linear
from edgecache.acceleration.frozen_network import FrozenNetwork
from edgecache.acceleration.int8_linear import Int8Linear
from edgecache.acceleration.int8_training import quantize_frozen_layers
from edgecache.models.lora import attach_lora
from edgecache.runtime import devices
from edgecache.runtime.threads import limit_torch_threads

pytestmark = pytest.mark.skipif(not int8_linear.is_supported(), reason="int8 needs AVX2")
CPU = torch.device("cpu")
WIDTH = 384


@pytest.fixture(autouse=True)
def disable_bfloat16(monkeypatch):
    for module in (frozen_network, devices):
        monkeypatch.setattr(module, "get_fast_dtype", lambda _: torch.float32)


@pytest.fixture
def blocks():
    torch.manual_seed(0)
    return nn.Sequential(*(Block(WIDTH, 6, mlp_ratio=1, qkv_bias=True) for _ in range(2)))


def compute_relative_error(actual, expected):
    return ((actual - expected).norm(dim=-1) / expected.norm(dim=-1)).max()


def test_int8_linear_is_accurate_with_outlier_channels_and_tokens():
    torch.manual_seed(0)
    linear, inputs = nn.Linear(WIDTH, 64), torch.randn(2, 9, WIDTH)
    # A large channel with small weights: without the rotation the error would be about 0.14.
    inputs[..., 5], linear.weight.data[:, 5] = 60, 0
    inputs[0, 0] *= 1000
    inputs[1, 0] = 0

    assert compute_relative_error(Int8Linear(linear)(inputs), linear(inputs)) < 0.08


@pytest.mark.parametrize("token_count", [1, 7, 50])
def test_blocks_run_in_int8_at_any_sequence_length(blocks, token_count):
    tokens, frozen = torch.randn(2, token_count, WIDTH), FrozenNetwork(blocks, CPU)

    assert frozen.dtype == torch.int8
    assert 0 < compute_relative_error(frozen(tokens) - tokens, blocks(tokens) - tokens) < 0.03


def test_output_does_not_depend_on_the_batch_or_on_the_thread_pool(blocks):
    tokens, frozen = torch.randn(3, 20, WIDTH), FrozenNetwork(blocks, CPU)

    with limit_torch_threads(2):
        batch_outputs, single_output = frozen(tokens), frozen(tokens[1:2])
        assert torch.get_num_threads() == 2

    assert torch.equal(batch_outputs[1:2], single_output)


def test_copy_includes_attached_lora_updates_and_ignores_later_changes(blocks):
    tokens = torch.randn(1, 20, WIDTH)
    attach_lora(blocks, 2)
    for name, parameter in blocks.named_parameters():
        if name.endswith(".up"):
            nn.init.normal_(parameter, std=0.3)
    expected, frozen = blocks(tokens), FrozenNetwork(blocks, CPU)
    assert blocks.training
    for parameter in blocks.parameters():
        parameter.data.zero_()

    assert isinstance(frozen.module[1].mlp.fc1.base, Int8Linear)
    assert compute_relative_error(frozen(tokens), expected) < 0.03


def test_lora_gradients_through_int8_layers_approximate_those_in_float32(blocks):
    tokens = torch.randn(2, 20, WIDTH)
    attach_lora(blocks, 2)
    factors = [parameter for name, parameter in blocks.named_parameters() if name.endswith(".up")]

    def compute_gradient():
        gradients = torch.autograd.grad(blocks(tokens).square().sum(), factors)
        return torch.cat([gradient.flatten() for gradient in gradients])

    expected, keys = compute_gradient(), list(blocks.state_dict())
    with quantize_frozen_layers(blocks, CPU):
        assert 0 < compute_relative_error(compute_gradient(), expected) < 0.03
        assert list(blocks.state_dict()) == keys
    assert torch.equal(compute_gradient(), expected)


def test_used_copy_can_be_pickled_and_copied(blocks):
    tokens, frozen = torch.randn(1, 5, WIDTH), FrozenNetwork(blocks, CPU)
    expected = frozen(tokens)

    for duplicate in (copy.deepcopy(frozen), pickle.loads(pickle.dumps(frozen))):
        assert torch.equal(duplicate(tokens), expected)


def test_narrow_blocks_stay_in_float():
    block, tokens = Block(64, 2).eval(), torch.randn(2, 5, 64)

    torch.testing.assert_close(FrozenNetwork(block, CPU)(tokens), block(tokens))
