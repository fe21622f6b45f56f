"""`edgecache distill`."""

import json
import shutil

import numpy as np
import pytest
import torch

import edgecache
from edgecache.errors import TrainingInterrupted
from edgecache.pipelines.adapt import distill as distill_module
from edgecache.sketches.scribbles import generate_scribbles
from edgecache.train.distillation.store import SketchStore
from edgecache.train.runs.directory import RunDirectory
from tests.support import (
    run_cli,
    run_cli_expecting_error,
)

STUDENT_SETTINGS = {
    "backbone": "test_resnet",
    "pretrained": False,
    "rbte": {"size": 32},
    "batch_size": 16,
}


def test_resumed_student_equals_uninterrupted_student(
    demo_run, training_sketches, tmp_path, monkeypatch
):
    unlabelled = shutil.copytree(training_sketches / "star", tmp_path / "unsorted")

    def distill(name):
        sources = [unlabelled, training_sketches]
        return edgecache.distill(
            demo_run, sources, out=tmp_path / name, epochs=1, **STUDENT_SETTINGS
        )

    def append_and_stop(store, records):
        append(store, records)
        with store.file.open("ab") as file:
            file.write(b"partial record")
        raise TrainingInterrupted(15)

    uninterrupted, append = distill("uninterrupted"), SketchStore.append
    for _ in range(3):  # after both batches of labelled sketches, and after the unlabelled ones
        with monkeypatch.context() as patch, pytest.raises(TrainingInterrupted):
            patch.setattr(SketchStore, "append", append_and_stop)
            distill("resumed")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(distill_module, "_compute_calibration_samples", lambda *_: 1 / 0)
        distill("resumed")
    distill("resumed")
    files = [tmp_path / name / "model.safetensors" for name in ("uninterrupted", "resumed")]
    assert files[0].read_bytes() == files[1].read_bytes()
    assert not list(tmp_path.glob("*/*.scratch"))
    assert uninterrupted.classes == edgecache.load_classifier(demo_run).classes
    assert "84 drawings of " in (tmp_path / "uninterrupted/report.html").read_text()


@pytest.mark.parametrize("unlabelled", [False, True])
def test_teacher_encodes_only_sketches_without_a_label_of_its_classes(
    unlabelled, demo_run, tmp_path, monkeypatch, caplog
):
    """The teacher is a lone model file, so there is no cache either."""
    teacher = edgecache.load_classifier(shutil.copy(demo_run / "model.safetensors", tmp_path / "m"))
    words = ["STAR", "car", "star", "zebra", None]
    lines = [
        {"word": w, "drawing": d} for w, d in zip(words, generate_scribbles(6)[1:], strict=True)
    ]
    lines.append({"word": "car", "drawing": []})
    (file := tmp_path / "mixed.ndjson").write_text("\n".join(map(json.dumps, lines)))
    monkeypatch.setattr(RunDirectory, "remove_scratch", lambda _: None)
    edgecache.distill(
        teacher, file, out=tmp_path / "out", unlabelled=unlabelled, epochs=1, **STUDENT_SETTINGS
    )
    (store_file,) = tmp_path.glob("out/drawings-*.scratch")
    records = SketchStore(store_file, teacher.head.output.in_features).map_records()
    assert records["latent"].any(1).tolist() == [unlabelled] * 3 + [True] * 2
    assert ("zebra" in caplog.text) != unlabelled
    assert "the drawing is empty" in caplog.text
    if not unlabelled:
        targets = torch.tensor(np.load(tmp_path / "out/answers.scratch")[:3]).float().softmax(1)
        assert [teacher.classes[index] for index in targets.argmax(1)] == ["star", "car", "star"]
        assert targets.amax(1).tolist() == pytest.approx([0.9 + 0.1 / 6] * 3, abs=1e-3)


def test_student_learns_classes_without_sketches_from_edges(
    demo_run, training_sketches, output_directory
):
    settings = ["--set=backbone=test_resnet", "--set=pretrained=false", "--set=rbte.size=32"]
    settings += ["--set=epochs=8", "--set=batch_size=16", "--set=learning_rate=0.01"]
    run_cli("distill", demo_run, training_sketches / "star", "--out", output_directory, *settings)
    epochs = list(map(json.loads, (output_directory / "metrics.jsonl").read_text().splitlines()))
    assert epochs[-1]["loss"] < 0.9 * epochs[0]["loss"]
    assert (
        len(
            {
                prediction.label
                for prediction in edgecache.load_classifier(output_directory).predict(
                    training_sketches
                )
            }
        )
        > 2
    )
    assert "other data" in run_cli_expecting_error(
        "distill", demo_run, training_sketches, "--out", output_directory, *settings
    )
