import json
import random
import shutil
from functools import partial

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn
from torchvision.transforms import v2

import edgecache
from edgecache import EdgecacheError
from edgecache.models.config import Pen
from edgecache.models.stroke_renderer import StrokeRenderer
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.data.sample_transform import SampleTransform
from edgecache.train.engine.batches import BatchIndices
from edgecache.train.runs.directory import RunDirectory
from tests.support import run_cli, run_cli_expecting_error, run_cli_json

SETTINGS = {"epochs": 2, "batch_size": 16, "rbte": {"size": 32}, "test": {"scales": [0.8]}}


class TinyBackbone(nn.Module):
    """Has a lazy layer, and a `view` that fails on channels-last activations."""

    def __init__(self, channel_count=4):
        super().__init__()
        self.convolution, self.projection = nn.Conv2d(3, channel_count, 4, 4), nn.LazyLinear(8)

    def forward(self, images):
        return self.projection(self.convolution(images).relu().view(len(images), -1))


def create_backbone(seed=0, **options):
    torch.manual_seed(seed)
    return TinyBackbone(**options)


def create_noise(strength):
    return lambda image: image * random.random() + strength * np.random.rand() * torch.rand(1)


def fit_extended(cache, out, **options):
    objects = {"backbone": create_backbone(), "transform": create_noise(0.5), "workers": 0}
    return edgecache.fit(cache, out, **SETTINGS | objects | options)


@pytest.fixture(scope="module")
def extended_run(cache, build_shared):
    return RunDirectory(build_shared("extended", partial(fit_extended, cache)))


def test_interrupted_run_with_callbacks_and_workers_equals_the_baseline_run(
    cache, extended_run, tmp_path
):
    run, history = RunDirectory(tmp_path / "run"), []

    def modify_model(epoch):
        weight = epoch.model.head.output.weight
        return {"head_norm": weight.data.add_(1).norm()}

    def interrupt(epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_extended(cache, run.path, callbacks=[modify_model, history.append, interrupt])
    # The checkpoint replaces the initial weights of another seed.
    options = {"backbone": create_backbone(1), "workers": 2}
    fit_extended(cache, run.path, callbacks=[modify_model, history.append], **options)

    assert run.model.read_bytes() == extended_run.model.read_bytes()
    assert history == run.load_metrics()
    scores = json.loads(run.scores.read_text())
    assert history[-1]["sketch_accuracy"] == scores["multi"]["accuracy"]
    events = EventAccumulator(str(run.tensorboard)).Reload()
    for tag in ("sketch_accuracy", "head_norm"):
        expected = pytest.approx([row[tag] for row in history])
        assert [event.value for event in events.Scalars(tag)] == expected
    with pytest.raises(EdgecacheError, match="during the callback"):
        _ = history[0].model


def test_without_callbacks_only_the_saved_model_is_scored(extended_run):
    assert ["sketch_accuracy" in row for row in extended_run.load_metrics()] == [False, True]


def test_last_snapshot_equals_the_saved_model_with_weight_averaging(cache, tmp_path):
    snapshots = []
    options = {"weight_averaging": 0.5, "epochs": 1, "score_every": 0}
    model = fit_extended(cache, tmp_path, callbacks=lambda e: snapshots.append(e.model), **options)
    assert torch.equal(snapshots[0].head.output.weight, model.head.output.weight)


def test_transform_receives_data_set_samples_and_skips_validation(cache):
    recipe = edgecache.Recipe.load("edges-only", **SETTINGS)
    transform, opened_cache = SampleTransform(lambda x: 1 - x, recipe.pen), edgecache.open(cache)
    baseline, transformed = (
        CacheBatchSource(opened_cache, recipe, "train", transform=t) for t in (None, transform)
    )
    training, validation = (
        BatchIndices(np.arange(2), 0, np.zeros(2, int)),
        BatchIndices(np.arange(2)),
    )
    expected = 1 - StrokeRenderer(recipe.pen)(baseline.load_batch(training).inputs)
    assert torch.equal(transformed.load_batch(training).inputs, expected)
    assert torch.equal(
        transformed.load_batch(validation).inputs, baseline.load_batch(validation).inputs
    )


def test_transform_with_a_private_generator_warns_and_has_a_stable_hash(caplog):
    def hash_transform(seed):
        rng = np.random.default_rng(seed)
        return SampleTransform(lambda image: image + rng.random(), Pen()).compute_hash(16)

    assert hash_transform(0) == hash_transform(1)
    assert "not reproducible" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": create_noise(0.6)}, "other inputs: transform"),
        ({"transform": None}, "other inputs: transform"),
        ({"transform": edgecache.RBTE(size=48)}, "a run with rbte.size=32"),
        ({"backbone": create_backbone(1)}, "other inputs: initial weights of backbone"),
        ({"backbone": create_backbone(channel_count=5)}, "other inputs: backbone"),
        ({"transform": v2.Resize(20)}, r"\(3, 32, 32\), got torch.float32 \(3, 20, 20\)"),
        ({"transform": v2.ToPILImage()}, "got Image"),
        ({"transform": lambda image: image / 0}, "finite"),
        ({"transform": v2.Compose([edgecache.RBTE()])}, "cannot contain an RBTE"),
        ({"backbone": nn.Flatten(2)}, r"must return a tensor .* got \(2, 3, 1024\)"),
        ({"backbone": nn.Conv2d(1, 4, 3)}, r"fails on an input of shape \(2, 3, 32, 32\)"),
        ({"backbone": "module:TinyBackbone"}, "only Python can supply"),
        ({"recipe": "sketch-free"}, "cannot be combined with teacher=own"),
        ({"callbacks": [3]}, "must be callable"),
        ({"score_every": -1}, "score_every must be"),
    ],
)
def test_changed_or_invalid_extension_is_rejected(cache, extended_run, tmp_path, options, message):
    with pytest.raises(EdgecacheError, match=message):
        fit_extended(cache, shutil.copytree(extended_run.path, tmp_path / "run"), **options)


def test_module_backbone_loads_only_into_the_same_architecture(extended_run, synthetic_dataset):
    module, path = create_backbone(1), extended_run.path
    weight = module.convolution.weight.clone()
    classifier = edgecache.load_classifier(path, backbone=module)
    assert classifier.matches_file()
    assert torch.equal(module.convolution.weight, weight)
    assert "backbone=module" in run_cli_expecting_error("evaluate", path, synthetic_dataset)
    with pytest.raises(EdgecacheError, match=r"convolution.weight must be \(4, 3, 4, 4\), got \(5"):
        edgecache.load_classifier(path, backbone=create_backbone(channel_count=5))


def test_model_with_a_module_backbone_adapts(extended_run, synthetic_dataset, tmp_path):
    classifier = edgecache.load_classifier(extended_run.path, backbone=create_backbone())
    assert edgecache.adapt(classifier, synthetic_dataset / "sketch", out=tmp_path).card.adapted


def test_compare_shows_the_latest_evaluation_of_the_saved_weights(
    extended_run, synthetic_dataset, tmp_path
):
    first, second = (shutil.copytree(extended_run.path, tmp_path / name) for name in "ab")
    sketches = shutil.copytree(synthetic_dataset / "sketch", tmp_path / "mine")
    classifier = edgecache.load_classifier(first, backbone=create_backbone())
    edgecache.evaluate(classifier, sketches)
    next(sketches.glob("*/*.png")).unlink()
    accuracy = edgecache.evaluate(classifier, sketches)["multi"]["accuracy"]
    next(sketches.glob("*/*.png")).unlink()
    classifier.head.output.weight.data.neg_()
    edgecache.evaluate(classifier, sketches)

    runs = run_cli_json("compare", first, second)["runs"]
    assert [[e["accuracy"] for e in run["evaluations"]] for run in runs] == [[accuracy], []]
    rows = run_cli("compare", first, second).stdout.splitlines()
    assert f"{accuracy:.1f}% of 23" in next(row for row in rows if "mine" in row)
