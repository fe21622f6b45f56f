import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import edgecache
from edgecache import EdgecacheError
from tests.support import (
    run_cli,
    run_cli_expecting_error,
    run_cli_json,
)


def write_records(file, stroke_count):
    """Write 24 random drawings of `stroke_count` strokes; fewer strokes give a prefix."""
    strokes = np.random.default_rng(0).integers(0, 256, (24, 4, 2, 3))[:, :stroke_count].tolist()
    words = ["car", "cup", "fish", "house", "mushroom", "star"] * 4
    records = ({"word": w, "drawing": d} for w, d in zip(words, strokes, strict=True))
    file.write_text("\n".join(map(json.dumps, records)))
    return file


def test_classes_are_matched_by_name(demo_run, synthetic_dataset, tmp_path):
    classifier = edgecache.load_classifier(demo_run)
    # Each sketch is filed under the class that the model gives it, in another spelling.
    sketches = sorted(synthetic_dataset.glob("sketch/*/0000.png"))
    for index, prediction in enumerate(classifier.predict(sketches)):
        (tmp_path / prediction.label.upper()).mkdir(exist_ok=True)
        shutil.copy(sketches[index], tmp_path / prediction.label.upper() / f"{index}.png")
    Image.new("L", (9, 9)).save(tmp_path / prediction.label.upper() / "blank.png")
    (tmp_path / prediction.label.upper() / "bad.png").touch()
    shutil.copytree(synthetic_dataset / "sketch/car", tmp_path / "aardvark")
    scores = run_cli_json("evaluate", demo_run, tmp_path)
    assert (scores["sketches"], scores["multi"]["accuracy"]) == (7, pytest.approx(600 / 7))
    assert (scores["unknown_classes"], len(scores["left_out"])) == (["aardvark"], 5)
    assert scores["skipped"][0]["cause"] == "the file is empty"


def test_module_scores_match_classifier_scores(demo_run, synthetic_dataset):
    classifier = edgecache.load_classifier(demo_run, "cpu")
    module = nn.Sequential(classifier.network).train()
    module_scores = edgecache.evaluate(
        module, synthetic_dataset, classes=classifier.classes, size=48
    )
    assert module.training
    dataset = edgecache.SketchDataset(synthetic_dataset, classes=classifier.classes, size=48)
    images, labels = next(iter(torch.utils.data.DataLoader(dataset, 24)))
    is_correct = module.eval()(images).argmax(1) == labels
    assert module_scores["single"]["accuracy"] == pytest.approx(
        100 * is_correct.float().mean().item()
    )
    classifier_scores = edgecache.evaluate(classifier, synthetic_dataset)
    assert module_scores["multi"]["accuracy"] == pytest.approx(
        classifier_scores["multi"]["accuracy"], abs=5
    )


def test_stroke_fraction_equals_scores_of_truncated_file(demo_run, tmp_path):
    full, half = (write_records(tmp_path / f"{count}.ndjson", count) for count in (4, 2))
    keys = ("single", "multi", "known", "calibration_error")
    for fraction, file in ((0.5, half), (1, full)):
        actual = run_cli_json("evaluate", demo_run, full, "--stroke-fraction", fraction)
        expected = run_cli_json("evaluate", demo_run, file)
        assert [actual[key] for key in keys] == [expected[key] for key in keys]
    with pytest.raises(EdgecacheError, match=r"in \(0, 1\], got 0"):
        edgecache.evaluate(demo_run, full, stroke_fraction=0)


def test_stroke_fraction_leaves_out_images_and_keeps_report(
    demo_run, synthetic_dataset, output_directory, tmp_path
):
    records = write_records(tmp_path / "a.ndjson", 4)
    assert "no stroke order" in run_cli_expecting_error(
        "evaluate", demo_run, synthetic_dataset, "--stroke-fraction=0.5"
    )
    scores = run_cli_json("evaluate", demo_run, records, synthetic_dataset, "--stroke-fraction=0.5")
    assert (scores["sketches"], len(scores["left_out"])) == (24, 24)
    shutil.copytree(demo_run, output_directory)
    for options in ([], ["--stroke-fraction=0.5"]):
        run_cli("evaluate", output_directory, records, "--report", *options)
    report = (output_directory / "report.html").read_text()
    assert report.count("<section id=") == 3 and "the first 50% of the points" in report


def test_known_scores_agree_with_predict(demo_run, synthetic_dataset):
    classifier, files = (
        edgecache.load_classifier(demo_run),
        sorted(synthetic_dataset.glob("sketch/*/*")),
    )
    outputs = classifier.compute_outputs(np.stack(list(map(classifier.views, files))))
    cutoff = float(np.median(outputs.logits.max(1)))
    classifier.card = replace(
        classifier.card,
        calibration=replace(classifier.card.calibration, cutoff=cutoff, min_probability=0),
    )
    classifier.network.scribbles.bias.data[-1] = 500
    pairs = zip(classifier.predict(files), files, strict=True)
    is_correct = [p.label == file.parent.name for p, file in pairs if p.known]
    assert 0 < len(is_correct) < 24
    expected = {"fraction": 100 * len(is_correct) / 24, "accuracy": 100 * np.mean(is_correct)}
    assert edgecache.evaluate(classifier, synthetic_dataset)["known"] == pytest.approx(expected)
