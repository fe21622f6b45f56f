"""A run's report.html and TensorBoard log."""

import json
import re
import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.support import (
    HED_CACHE_OPTIONS,
    HTML_MARKUP,
    MINIMAL_TRAIN_OPTIONS,
    run_cli,
    run_cli_json,
)


def test_report_is_self_contained_and_escapes_class_names(photos_copy, synthetic_dataset, tmp_path):
    sketches = shutil.copytree(synthetic_dataset / "sketch", tmp_path / "sketches")
    for directory in (photos_copy, sketches):
        (directory / "car").rename(directory / HTML_MARKUP)
    run_cli(
        "extract",
        photos_copy,
        "--out",
        tmp_path / "cache",
        "--size=32",
        "--detectors=canny",
        "--extras=none",
    )
    run_cli(
        "train",
        tmp_path / "cache",
        "--out",
        tmp_path / "run",
        *MINIMAL_TRAIN_OPTIONS,
        "--sketches",
        sketches,
    )
    page = (tmp_path / "run/report.html").read_text()
    scores = json.loads((tmp_path / "run/scores.json").read_text())["multi"]
    assert (HTML_MARKUP in page, "&lt;img src=x" in page) == (False, True)
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert f"{scores['accuracy']:.1f}%" in page
    assert page.count("taken for <b>") == min(16, round(24 * (1 - scores["accuracy"] / 100)))


def test_tensorboard_logs_each_epoch(demo_run):
    logged = EventAccumulator(str(demo_run / "tensorboard")).Reload().Scalars("loss")
    rows = map(json.loads, (demo_run / "metrics.jsonl").read_text().splitlines())
    assert [(event.step, event.value) for event in logged] == [
        (row["epoch"], pytest.approx(row["loss"])) for row in rows
    ]


def test_report_has_validation_photos_and_accepts_later_sketch_sets(
    photos_copy, synthetic_dataset, tmp_path
):
    run_cli("extract", photos_copy, "--out", tmp_path / "cache", *HED_CACHE_OPTIONS)
    run_cli(
        "train", tmp_path / "cache", "--out", directory := tmp_path / "run", *MINIMAL_TRAIN_OPTIONS
    )
    page = (directory / "report.html").read_text()
    assert "Edges of held-out photos" in page
    assert "Accuracy on drawings will differ" in page
    sketches = shutil.copytree(synthetic_dataset / "sketch", tmp_path / "mine")
    (sketches / "car").rename(sketches / "zeppelin")
    for _ in range(2):
        scores = run_cli_json("evaluate", directory, sketches, "--report")
    run_cli("train", tmp_path / "cache", "--out", directory, *MINIMAL_TRAIN_OPTIONS)
    page = (directory / "report.html").read_text()
    assert (page.count("<h2>Sketches: mine"), page.count("<h2>Edges of held-out")) == (1, 1)
    assert page.index("<h2>Sketches: mine") < page.index("<h2>Edges of held-out")
    assert "by epoch" not in page  # one epoch gets a table instead of a plot
    assert "Training accuracy" in page
    assert "4 of 24 files were left out" in page
    assert f"{scores['multi']['accuracy']:.1f}%" in page
