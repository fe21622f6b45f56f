"""A finished job is reused only for the same inputs, and describes the model that it saved."""

import copy
import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import timm
import torch

import edgecache
from edgecache.acceleration.frozen_network import FrozenNetwork
from edgecache.errors import EdgecacheError
from edgecache.pipelines.run_lookup import load_run_inputs
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.engine.batches import BatchIndices
from edgecache.train.engine.loop import Trainer
from tests.support import (
    HED_CACHE_OPTIONS,
    QUICK_TRAIN_OPTIONS,
    run_cli,
    run_cli_expecting_error,
    run_cli_json,
)

TINY_SETTINGS = {"backbone": "test_resnet", "pretrained": False, "rbte": {"size": 32}, "epochs": 1}


@pytest.fixture
def few_photos(synthetic_dataset, tmp_path):
    """A directory with two photos per class."""
    ignore = shutil.ignore_patterns("000[2-9].jpg")
    return shutil.copytree(synthetic_dataset / "photo", tmp_path / "photos", ignore=ignore)


def test_distill_is_identified_by_teacher_backbone_and_cache(
    demo_run, cache, synthetic_dataset, output_directory
):
    def distill(teacher, **options):
        return edgecache.distill(
            teacher,
            synthetic_dataset / "sketch/star",
            out=output_directory,
            **TINY_SETTINGS,
            **options,
        )

    expected_hash = distill(demo_run).compute_hash()
    teacher = edgecache.load_classifier(demo_run)
    assert distill(teacher).compute_hash() == expected_hash
    next(teacher.network.encoder.parameters()).data *= 2
    with pytest.raises(EdgecacheError, match=r"other inputs: teacher\."):
        distill(teacher)
    with pytest.raises(EdgecacheError, match=r"other inputs: cache\."):
        distill(demo_run, cache=cache / "shard_000.h5")


def test_fit_is_identified_by_content_of_initial_weights(cache, output_directory, tmp_path):
    def save_random_weights():
        safetensors.torch.save_file(timm.create_model("test_resnet").state_dict(), file)

    settings = TINY_SETTINGS | {
        "recipe": "demo",
        "backbone_weights": (file := tmp_path / "w.safetensors"),
    }
    save_random_weights()
    expected_hash = edgecache.fit(cache, output_directory, **settings).compute_hash()
    save_random_weights()
    with pytest.raises(EdgecacheError, match="other inputs: backbone_weights"):
        edgecache.fit(cache, output_directory, **settings)
    file.unlink()
    assert edgecache.fit(cache, output_directory, **settings).compute_hash() == expected_hash


def test_cache_hash_detects_photos_swapped_between_classes(few_photos, tmp_path):
    def extract(name):
        return edgecache.extract(
            few_photos, tmp_path / name, size=32, detectors="hed", extras="none"
        ).hash_entries(["hed"])

    expected_hash = extract("first")
    assert extract("second") == expected_hash
    for source, target in (("car", "swap"), ("cup", "car"), ("swap", "cup")):
        (few_photos / source).rename(few_photos / target)
    assert extract("third") != expected_hash


def test_run_records_each_cache_and_not_staged_copy(cache, cache_copy, output_directory, tmp_path):
    model = edgecache.fit(
        [cache, cache_copy],
        output_directory,
        recipe="demo",
        stage_to=tmp_path / "ssd",
        **TINY_SETTINGS,
    )
    assert load_run_inputs(model)[1] == [cache.resolve(), cache_copy.resolve()]


def test_validation_accuracy_is_of_saved_model(cache, output_directory, monkeypatch):
    monkeypatch.setattr(
        Trainer, "_run_validation", lambda _: {"val_accuracy": 12.3}
    )  # before averaging
    settings = [*QUICK_TRAIN_OPTIONS, "--set=epochs=1", "--set=weight_averaging=0.5"]
    settings += ["--set=detectors=hed"]
    output = run_cli("train", cache, "--out", output_directory, *settings).stdout
    validation = CacheBatchSource(
        edgecache.open(cache), edgecache.Recipe.load(output_directory / "recipe.yaml"), "val"
    )
    batch = validation.load_batch(BatchIndices(np.arange(len(validation.labels))))
    predicted = (
        edgecache.load_classifier(output_directory)
        .compute_view_logits(batch.inputs[:, None])[:, 0]
        .argmax(1)
    )
    expected = 100 * float((predicted == batch.labels).float().mean())
    summary = run_cli_json("inspect", output_directory)
    assert summary["val_accuracy"] == pytest.approx(expected)
    texts = (
        run_cli("inspect", output_directory).stdout,
        run_cli("compare", output_directory).stdout,
        (output_directory / "README.md").read_text(),
    )
    assert all(f"{expected:.1f}%" in text for text in (output, *texts))


def test_run_without_input_hashes_resumes(demo_run, cache, output_directory):
    """As version 0.2.0 saved it."""
    data = json.loads((shutil.copytree(demo_run, output_directory) / "data.json").read_text())
    (output_directory / "data.json").write_text(
        json.dumps({k: data[k] for k in ("cache", "fingerprint")})
    )
    assert (
        "already trained"
        in run_cli(
            "train", cache, "--out", output_directory, "--recipe", output_directory / "recipe.yaml"
        ).output
    )


def test_repeated_adapt_returns_same_model(demo_run, synthetic_dataset, output_directory, tmp_path):
    sketches = shutil.copytree(synthetic_dataset / "sketch/car", tmp_path / "sketches/car").parent
    first, second = (edgecache.adapt(demo_run, sketches, out=output_directory) for _ in range(2))
    assert (first.compute_hash(), first.card) == (second.compute_hash(), second.card)
    assert "other inputs: model" in run_cli_expecting_error(
        "adapt", output_directory, sketches, "--out", output_directory
    )
    (sketches / "car").rename(sketches / "cup")
    assert "other inputs: labels" in run_cli_expecting_error(
        "adapt", demo_run, sketches, "--out", output_directory
    )


def test_repeated_merge_returns_same_cache(cache, cache_copy, synthetic_dataset, output_directory):
    arguments = [
        "merge",
        cache,
        cache_copy,
        "--out",
        output_directory,
        "--cap=5",
        "--sketches",
        synthetic_dataset,
    ]
    assert run_cli(*arguments).stdout == run_cli(*arguments).stdout
    assert "other inputs" in run_cli_expecting_error(*arguments, "--cap=6")
    assert len(edgecache.open(output_directory).split("train")) == 30


def test_second_extract_keeps_detectors_and_extras(few_photos, output_directory):
    run_cli("extract", few_photos, "--out", output_directory, *HED_CACHE_OPTIONS)
    shutil.copy(few_photos / "car/0000.jpg", few_photos / "car/new.jpg")
    cache = edgecache.extract(few_photos, output_directory)
    assert (len(cache), list(cache.header.entries)) == (13, ["hed"])


def test_reading_network_does_not_change_predictions(demo_run, synthetic_dataset, monkeypatch):
    def copy_with_rounding_error(encoder, *arguments):
        """Simulate 16-bit rounding, which only some processors use."""
        encoder = copy.deepcopy(encoder).eval()
        next(encoder.parameters()).data *= 1.01
        return FrozenNetwork(encoder, *arguments)

    monkeypatch.setattr("edgecache.inference.classifier.FrozenNetwork", copy_with_rounding_error)
    classifier, file = (
        edgecache.load_classifier(demo_run),
        synthetic_dataset / "sketch/car/0000.png",
    )
    expected = classifier.predict(file)
    parameter = next(classifier.network.parameters())
    assert classifier.predict(file) == expected
    parameter.data.neg_()
    assert classifier.predict(file) != expected
    parameter.data.neg_()
    assert classifier.predict(file) == expected


def test_adapted_model_shares_no_weights_with_input(demo_run, synthetic_dataset, output_directory):
    source = edgecache.load_classifier(demo_run)
    adapted = edgecache.adapt(source, synthetic_dataset / "sketch", out=output_directory)
    expected = (
        source.compute_hash(),
        source.predict(file := synthetic_dataset / "sketch/car/0000.png"),
    )
    with torch.no_grad():
        for parameter in adapted.network.parameters():
            parameter.zero_()
    assert (source.compute_hash(), source.predict(file)) == expected
