"""`pretrain`, on a tiny image-text model with random weights."""

import json
import shutil
from contextlib import nullcontext

import pytest
import safetensors.torch
import torch

import edgecache
from edgecache.models.image_text import load_tower
from edgecache.models.lora import attach_lora, detach_lora, merge_lora
from edgecache.models.lora_file import BUNDLED_LORA_PATH, read_lora_metadata
from edgecache.sources.classes import match_classes
from edgecache.train.engine import loop
from edgecache.train.pretraining.weights import resolve_lora_file
from tests.forked_cli import start_torchrun
from tests.support import run_cli, run_cli_expecting_error, wait_for_success

SHAPES = {
    "bar": [[[0, 99], [0, 0]]],
    "box": [[[0, 99, 99, 0, 0], [0, 0, 99, 99, 0]]],
}


@pytest.fixture(scope="module")
def doodles(tmp_path_factory):
    file = tmp_path_factory.mktemp("doodles") / "shapes.ndjson"
    records = [{"word": word, "drawing": strokes} for word, strokes in SHAPES.items()]
    file.write_text("\n".join(map(json.dumps, 24 * records)))
    return file


@pytest.fixture(scope="module")
def settings(tiny_clip):
    return tiny_clip | {"epochs": 30, "batch_size": 16, "learning_rate": 0.02, "logit_scale": 20}


@pytest.fixture(scope="module")
def lora_file(doodles, settings, tmp_path_factory):
    return edgecache.pretrain(doodles, tmp_path_factory.mktemp("lora"), **settings)


def test_pretrained_weights_improve_zero_shot_accuracy(lora_file, doodles, tiny_clip, tmp_path):
    # The pretraining sketches in records of another layout, and the same shapes in other positions.
    records = [
        {"drawing": [[[x + shift for x in xs], ys]], "word": word, "key_id": "1"}
        for word, [(xs, ys)] in SHAPES.items()
        for shift in (0, 1)
    ]
    (test_file := tmp_path / "test.ndjson").write_text("\n".join(map(json.dumps, records)))

    def measure_accuracy(name, weights):
        settings = tiny_clip | {"lora_weights": weights}
        model = edgecache.create_classifier(list(SHAPES), tmp_path / name, **settings)
        scores = edgecache.evaluate(model, test_file)
        assert scores["sketches"] == (2 if weights else 4)
        return scores["multi"]["accuracy"]

    assert measure_accuracy("without", None) < 100 == measure_accuracy("with", lora_file.parent)
    assert "pretrained on all" in run_cli_expecting_error("evaluate", tmp_path / "with", doodles)
    # The model file needs neither the LoRA file nor its run directory.
    model = edgecache.load_classifier(shutil.copy(tmp_path / "with/model.safetensors", tmp_path))
    assert [model.predict(strokes)[0].label for strokes in SHAPES.values()] == list(SHAPES)
    assert "then 48 labelled sketches of 2 classes" in (tmp_path / "with/README.md").read_text()


def test_interrupted_pretraining_with_workers_resumes_to_the_same_weights(
    doodles, settings, tmp_path, monkeypatch
):
    settings = settings | {"epochs": 1, "device": "cpu"}
    expected = edgecache.pretrain(doodles, tmp_path / "uninterrupted", **settings)
    with monkeypatch.context() as patch, pytest.raises(edgecache.EdgecacheError, match="Stopped"):
        patch.setattr(loop, "capture_stop_signals", lambda: nullcontext([15]))
        edgecache.pretrain(doodles, tmp_path / "resumed", **settings)
    actual = edgecache.pretrain(doodles, tmp_path / "resumed", workers=2, **settings)
    assert actual.read_bytes() == expected.read_bytes()
    with pytest.raises(edgecache.EdgecacheError, match="holds a run with epochs=1"):
        edgecache.pretrain(doodles, tmp_path / "resumed", **settings | {"epochs": 2})


def test_two_ranks_train_the_same_weights_as_one(doodles, tiny_clip, tmp_path):
    settings = [f"{key}={tiny_clip[key]}" for key in ("backbone", "backbone_weights")]
    settings += ["rbte.size=32", "optimizer=sgd", "learning_rate=0.1", "mixed_precision=false"]
    arguments = ["pretrain", doodles, "--device", "cpu", *(f"--set={s}" for s in settings), "--out"]
    run_cli(*arguments, tmp_path / "one")
    wait_for_success(start_torchrun(*arguments, tmp_path / "two", process_count=2))
    expected, actual = (
        safetensors.torch.load_file(tmp_path / name / "lora.safetensors") for name in ("one", "two")
    )
    assert max(tensor.abs().max() for key, tensor in expected.items() if "up" in key) > 0.01
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=2e-3)


def test_pretrain_traces_images_and_skips_unreadable_ones(synthetic_dataset, tiny_clip, tmp_path):
    sketches = shutil.copytree(synthetic_dataset / "sketch", tmp_path / "sketches")
    (sketches / "car/broken.png").write_text("not an image")
    overrides = [f"--set={key}={tiny_clip[key]}" for key in ("backbone", "backbone_weights")]
    result = run_cli(
        "pretrain", sketches, "--out", tmp_path / "run", "--set=rbte.size=32", *overrides
    )
    assert "broken.png" in result.output
    assert read_lora_metadata(tmp_path / "run/lora.safetensors").sketch_count == 24
    message = run_cli_expecting_error(
        "pretrain", sketches, "--out", tmp_path / "b", "--set=backbone=resnet18"
    )
    assert "needs an image-text backbone" in message


def test_lora_weights_are_refused_for_other_base_weights(lora_file, tiny_clip, tmp_path):
    directory = shutil.copytree(tiny_clip["backbone_weights"], tmp_path / "clip")
    weights = safetensors.torch.load_file(file := directory / "open_clip_model.safetensors")
    safetensors.torch.save_file({key: 2 * tensor for key, tensor in weights.items()}, file)
    for overrides, message in [
        ({"backbone_weights": directory}, "this backbone has other weights"),
        ({"backbone": "hf-hub:tests/other"}, "needs backbone=tests/tiny"),
        ({"lora_weights": file}, "not a file of `edgecache pretrain`"),
        ({"lora_weights": tmp_path}, "no LoRA weights at"),
    ]:
        settings = tiny_clip | {"lora_weights": lora_file} | overrides
        with pytest.raises(edgecache.EdgecacheError, match=message):
            edgecache.create_classifier(["a", "b"], tmp_path / "run", **settings)


def test_merged_lora_equals_attached_lora(tiny_clip):
    tower, images = load_tower("", tiny_clip["backbone_weights"]), torch.rand(2, 3, 32, 32)
    original = tower(images)
    attach_lora(tower, 4)
    torch.testing.assert_close(tower(images), original)
    for name, parameter in tower.named_parameters():
        assert parameter.requires_grad == name.endswith((".up", ".down"))
        if parameter.requires_grad:
            torch.nn.init.normal_(parameter, std=0.1)
    expected, factors = tower(images), detach_lora(tower)
    assert len(factors) == 6 and not torch.allclose(expected, original, atol=0.01)
    torch.testing.assert_close(tower(images), original)
    merge_lora(tower, factors)
    torch.testing.assert_close(tower(images), expected)


def test_only_the_default_and_names_only_recipes_use_the_bundled_weights():
    recipes = {name: edgecache.Recipe.load(name) for name in edgecache.list_recipes()}
    names = [name for name, recipe in recipes.items() if resolve_lora_file(recipe)]
    assert sorted(names) == ["default", "names-only"]
    assert not resolve_lora_file(recipes["default"].replace(backbone="hf-hub:tests/other"))
    assert sum(file.stat().st_size for file in BUNDLED_LORA_PATH.parent.iterdir()) <= 6_000_000


def test_bundled_weights_were_trained_on_no_class_of_sketchy75(test_data_directory):
    directories = (test_data_directory / "data/sketchy75/sketch").iterdir()
    scored = [directory.name for directory in directories]
    trained = read_lora_metadata(BUNDLED_LORA_PATH).classes
    assert (len(scored), len(trained), match_classes(scored, trained)) == (75, 228, {})
