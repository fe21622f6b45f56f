import signal
from dataclasses import replace

import cv2
import numpy as np
import pytest
import timm
import torch

from edgecache.detectors.networks.hed import HED
from edgecache.detectors.networks.vgg import count_equal_stages, normalize
from edgecache.detectors.weights.sources import find_weights
from edgecache.detectors.weights.storage import load_detector
from edgecache.errors import EdgecacheError, TrainingInterrupted
from edgecache.train.detectors import networks
from edgecache.train.detectors.crops import BoundaryCrops
from edgecache.train.detectors.networks import NetworkSettings, fit_networks
from tests.support import compute_correlation

CPU = torch.device("cpu")


TINY_SETTINGS = NetworkSettings(steps=3, batch_size=1, crop=32)


@pytest.fixture(scope="module")
def vgg():
    torch.manual_seed(0)
    return timm.create_model("vgg16", features_only=True, mlp_ratio=0.125)  # a small, unused head


@pytest.fixture(scope="module")
def uninterrupted_state(photos, vgg):
    return fit_networks(["hed"], photos, vgg, TINY_SETTINGS, CPU)["hed"].state_dict()


def test_crop_boundaries_align_with_photo_edges(photos):
    for index in range(10):
        photo, consensus = BoundaryCrops(photos, 64, seed=0)[index]
        change = cv2.morphologyEx(photo, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2)
        assert np.average(change, weights=consensus) > 2.5 * change.mean()


def test_initial_trunk_matches_imagenet_vgg(vgg, photo):
    network, pixels = HED(), torch.from_numpy(photo[None, :32, :32])
    networks._init_from_imagenet(network, vgg)
    mean, std = torch.tensor(networks.IMAGENET_MEAN), torch.tensor(networks.IMAGENET_STD)
    expected = vgg(((pixels / 255 - mean) / std).permute(0, 3, 1, 2))[0]
    actual = network.stages[0](normalize(pixels))[-1]
    assert torch.allclose(actual[..., 2:-2, 2:-2], expected[..., 2:-2, 2:-2], atol=1e-4)


def test_networks_learn_with_tied_stages(photos):
    vgg = load_detector(find_weights("hed", None), "hed").stages  # pretrained features
    settings = NetworkSettings(steps=8, batch_size=2, crop=64, learning_rate=3e-4)
    fitted = fit_networks(["hed", "bdcn"], photos, vgg, settings, CPU)
    assert count_equal_stages(list(fitted.values())) == settings.shared_stages
    inputs = normalize(torch.tensor(photos[0].photo[None, :96, :128]))
    for network in fitted.values():
        logits = network(inputs, {})[0][0].detach()
        assert compute_correlation(logits, photos[0].boundaries[0, :96, :128]) > 0.2


def convert_to_released_format(path):
    state = torch.load(path)
    run_config = state["objective"].pop("_extra_state")
    for group in state["optimizer"]["param_groups"]:
        group["factor"] = group.pop("learning_rate_factor", 1)
    weights = {key.removeprefix("networks."): value for key, value in state["objective"].items()}
    common = {key: state[key] for key in ("optimizer", "step")}
    torch.save({"networks": weights, "job": run_config, **common}, path)


@pytest.mark.parametrize("is_released_format", [False, True])
def test_resumed_training_matches_uninterrupted_training(
    photos, vgg, uninterrupted_state, tmp_path, is_released_format
):
    path, step_counts = tmp_path / "checkpoint.pt", []

    def interrupt_after_first_step(step_count):
        step_counts.append(step_count)
        if step_counts == [0, 1]:
            signal.raise_signal(signal.SIGTERM)

    arguments = ["hed"], photos, vgg, TINY_SETTINGS, CPU, 0, interrupt_after_first_step, path
    with pytest.raises(TrainingInterrupted):
        fit_networks(*arguments)
    if is_released_format:
        convert_to_released_format(path)
    with pytest.raises(EdgecacheError, match="other settings"):
        fit_networks(
            ["hed"], photos, vgg, replace(TINY_SETTINGS, seed=1), CPU, checkpoint_path=path
        )
    resumed_state = fit_networks(*arguments)["hed"].state_dict()
    assert step_counts == [0, 1, 1, 1, 1]
    torch.testing.assert_close(resumed_state, uninterrupted_state, rtol=0, atol=0)
