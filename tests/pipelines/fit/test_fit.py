import json
import os
import shutil

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image

import edgecache
from edgecache import EdgecacheError
from edgecache.models.serialization import load_model
from edgecache.train.engine import loop
from edgecache.train.engine.optimizers import compute_learning_rate
from tests.support import (
    MINIMAL_TRAIN_OPTIONS,
    QUICK_TRAIN_OPTIONS,
    load_recipe,
    run_cli,
    run_cli_expecting_error,
    run_cli_json,
)

SMALL_TRAIN_OPTIONS = [*QUICK_TRAIN_OPTIONS, "--set=backbone=test_resnet", "--set=rbte.size=32"]


@pytest.fixture(scope="module")
def small_run(cache, build_shared):
    """The equivalent of `demo_run` for tests that repeat its training, and need no accuracy."""
    return build_shared(
        "small", lambda path: run_cli("train", cache, "--out", path, *SMALL_TRAIN_OPTIONS)
    )


def read_metrics(run_directory):
    return [json.loads(line) for line in (run_directory / "metrics.jsonl").read_text().splitlines()]


def read_model_bytes(run_directory):
    return (run_directory / "model.safetensors").read_bytes()


def test_run_directory_has_recipe_metrics_and_scores(demo_run, synthetic_dataset):
    assert load_recipe(demo_run / "recipe.yaml").rbte.size == 48
    assert [row["epoch"] for row in read_metrics(demo_run)] == [1, 2, 3]
    assert read_metrics(demo_run)[-1]["loss"] < read_metrics(demo_run)[0]["loss"]
    assert "val_accuracy" in read_metrics(demo_run)[0]
    scores = json.loads((demo_run / "scores.json").read_text())
    assert scores == run_cli_json("evaluate", demo_run, synthetic_dataset)


def test_model_file_loads_without_run_directory(demo_run, synthetic_dataset, tmp_path):
    classifier = edgecache.load_classifier(shutil.copy(demo_run / "model.safetensors", tmp_path))
    sketches = sorted(synthetic_dataset.glob("sketch/*/*.png"))
    predictions = classifier.predict(sketches)
    is_correct = [
        p.label == file.parent.name for p, file in zip(predictions, sketches, strict=True)
    ]
    scores = run_cli_json("evaluate", demo_run, synthetic_dataset / "sketch")
    assert 100 * np.mean(is_correct) == pytest.approx(scores["multi"]["accuracy"], abs=5)
    assert predictions[0].top[0] == predictions[0][:2]


def test_predict_keeps_input_order_and_continues_after_invalid_file(
    demo_run, synthetic_dataset, tmp_path
):
    Image.new("L", (9, 9)).save(tmp_path / "blank.png")
    files = [
        synthetic_dataset / "sketch/car/0000.png",
        tmp_path / "blank.png",
        synthetic_dataset / "sketch/star/0000.png",
    ]
    results = json.loads(run_cli_expecting_error("predict", demo_run, *files, "--json"))
    expected = edgecache.load_classifier(demo_run).predict(files[::2])
    assert [result["file"] for result in results] == list(map(str, files))
    assert [result["label"] for result in results] == [expected[0].label, None, expected[1].label]
    assert results[1]["error"] == "the drawing is empty"


def test_model_file_with_backbone_address_is_rejected(demo_run, tmp_path):
    metadata = {
        "format_version": 1,
        "backbone": "local-dir:resnet18",
        "classes": ["a"],
        "size": 32,
    }
    safetensors.torch.save_file(
        {}, tmp_path / "model.safetensors", {"edgecache": json.dumps(metadata)}
    )
    with pytest.raises(EdgecacheError, match="timm has no backbone"):
        edgecache.load_classifier(tmp_path)


def test_workers_and_sketches_do_not_change_the_model(
    cache, small_run, synthetic_dataset, tmp_path
):
    shutil.copytree(synthetic_dataset / "sketch/car", tmp_path / "sketches/star")
    run_cli(
        "train",
        cache,
        "--out",
        tmp_path / "run",
        *SMALL_TRAIN_OPTIONS,
        "--workers",
        2,
        "--sketches",
        tmp_path / "sketches",
    )
    if not torch.cuda.is_available():
        assert read_model_bytes(tmp_path / "run") == read_model_bytes(small_run)
    run_cli("train", cache, "--out", tmp_path / "other", *SMALL_TRAIN_OPTIONS, "--seed", 1)
    assert read_model_bytes(tmp_path / "other") != read_model_bytes(small_run)


def test_finished_run_is_never_overwritten(cache, demo_run):
    before = read_model_bytes(demo_run)
    assert (
        "already trained" in run_cli("train", cache, "--out", demo_run, *QUICK_TRAIN_OPTIONS).output
    )
    assert "seed=0" in run_cli_expecting_error(
        "train", cache, "--out", demo_run, *QUICK_TRAIN_OPTIONS, "--seed", 5
    )
    assert "other data" in run_cli_expecting_error(
        "train", cache / "shard_000.h5", "--out", demo_run, *QUICK_TRAIN_OPTIONS
    )
    assert read_model_bytes(demo_run) == before


def test_non_finite_loss_stops_run(cache, tmp_path):
    assert "the loss became" in run_cli_expecting_error(
        "train", cache, "--out", tmp_path, *SMALL_TRAIN_OPTIONS, "--set", "learning_rate=1e30"
    )
    assert not (tmp_path / "model.safetensors").exists()


def test_divergence_keeps_last_finite_checkpoint(cache, small_run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:  # an epoch has three steps
        patch.setattr(
            loop,
            "compute_learning_rate",
            lambda settings, step, count: (
                1e38 if step > 3 else compute_learning_rate(settings, step, count)
            ),
        )
        assert "the loss became" in run_cli_expecting_error(
            "train", cache, "--out", tmp_path, *SMALL_TRAIN_OPTIONS
        )
    assert (
        "Resuming after step 3"
        in run_cli("train", cache, "--out", tmp_path, *SMALL_TRAIN_OPTIONS).output
    )
    if not torch.cuda.is_available():
        assert read_model_bytes(tmp_path) == read_model_bytes(small_run)


def test_missing_backbone_offline_gives_download_instructions(cache, tmp_path):
    message = run_cli_expecting_error(
        "train", cache, "--out", tmp_path, "--recipe=paper-pacs", "--set=backbone=resnet18"
    )
    assert "https://huggingface.co/timm/resnet18.a1_in1k" in message
    assert "--set backbone_weights=FILE" in message


@pytest.mark.parametrize("is_zip", [True, False])
def test_loading_backbone_weights_executes_no_code(cache, tmp_path, is_zip):
    class MaliciousPickle:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(
        {"weight": MaliciousPickle()},
        tmp_path / "weights.pth",
        _use_new_zipfile_serialization=is_zip,
    )
    settings = ["--set=backbone=test_resnet", f"--set=backbone_weights={tmp_path}/weights.pth"]
    assert "cannot load" in run_cli_expecting_error(
        "train", cache, "--out", tmp_path / "run", *QUICK_TRAIN_OPTIONS, *settings
    )
    assert not (tmp_path / "ran").exists()


def test_backbone_weights_load_from_file(cache, tmp_path):
    weights = timm.create_model("test_resnet").state_dict()
    safetensors.torch.save_file(weights, tmp_path / "weights.safetensors")
    settings = [
        f"backbone_weights={tmp_path}/weights.safetensors",
        "learning_rate=1e-9",
    ]
    run_cli(
        "train",
        cache,
        "--out",
        tmp_path / "run",
        *MINIMAL_TRAIN_OPTIONS,
        *(f"--set={s}" for s in settings),
    )
    key = next(iter(weights))
    assert torch.allclose(
        safetensors.torch.load(read_model_bytes(tmp_path / "run"))[f"encoder.backbone.{key}"],
        weights[key],
        atol=1e-5,
    )


@pytest.mark.parametrize(
    "setting", ["backbone=test_vit", "detectors=canny", "detectors=rgb", "guide=prototype"]
)
def test_loss_decreases_with_alternative_setting(cache, tmp_path, setting):
    settings = [setting, "epochs=4", "alternate_losses=false", "learning_rate=0.003"]
    run_cli(
        "train", cache, "--out", tmp_path, *SMALL_TRAIN_OPTIONS, *(f"--set={s}" for s in settings)
    )
    losses = [row["loss"] for row in read_metrics(tmp_path)]
    assert losses[-1] < 0.97 * losses[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "backbone=resnet18x"], "timm has no backbone"),
        (
            ["--set", "backbone=halonet26t"],
            "does not support an input size of 48 px. Its native size is 256",
        ),
        (
            ["--set", "backbone=densenet121", "--set", "rbte.size=16"],
            "does not support an input size of 16 px",
        ),
        (["--set", "detectors=sobel"], "--detectors sobel"),
        (["--recipe", "paper"], "paper-pacs"),
        (["--sketches", "missing"], "missing does not exist"),
    ],
)
def test_invalid_option_is_rejected_before_training(cache, tmp_path, options, message):
    assert message in run_cli_expecting_error(
        "train", cache, "--out", tmp_path, *QUICK_TRAIN_OPTIONS, *options
    )
    assert not (tmp_path / "metrics.jsonl").exists()


def test_start_from_copies_head_rows_of_common_classes(
    small_run, photos_copy, output_directory, tmp_path
):
    shutil.copytree(photos_copy / "car", photos_copy / "ant")
    run_cli(
        "extract",
        photos_copy,
        "--out",
        output_directory,
        "--size=32",
        "--detectors=hed",
        "--extras=none",
    )
    suggested_options = (
        run_cli_expecting_error("train", output_directory, "--out", small_run, *SMALL_TRAIN_OPTIONS)
        .partition("with: ")[2]
        .split()
    )
    run_cli(
        "train",
        output_directory,
        "--out",
        tmp_path / "run",
        *SMALL_TRAIN_OPTIONS,
        *suggested_options,
        "--set=learning_rate=1e-12",
    )
    before, after = (load_model(r)[1].head.output.weight for r in (small_run, tmp_path / "run"))
    torch.testing.assert_close(after[1:], before)

    compared = run_cli_json("compare", small_run, tmp_path / "run")["differences"]
    assert compared == {
        "classes": [6, 7],
        "start_from": [None, str(small_run)],
        "learning_rate": [0.003, 1e-12],
    }
    assert "Sketches, multi-scale" in run_cli("compare", small_run, tmp_path / "run").stdout


def test_misspelled_class_is_reported_before_training(cache, synthetic_dataset, tmp_path):
    sketches = shutil.copytree(synthetic_dataset / "sketch", tmp_path / "sketches")
    (sketches / "mushroom").rename(sketches / "mushrom")
    arguments = [
        "train",
        cache,
        "--out",
        tmp_path / "run",
        *MINIMAL_TRAIN_OPTIONS,
        "--sketches",
        sketches,
    ]
    output = run_cli(*arguments).output
    assert output.index("mushrom (the model has mushroom)") < output.index("Epoch 1")
    scores = json.loads((tmp_path / "run/scores.json").read_text())
    assert [sketch["cause"] for sketch in scores["left_out"]] == [
        "the model has no class 'mushrom'"
    ] * 4
    assert np.mean(list(scores["per_class"].values())) == pytest.approx(scores["multi"]["accuracy"])
