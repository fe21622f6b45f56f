"""A cache of unlabelled photos, and its transitions to and from labels."""

import shutil

import pytest

import edgecache
from tests.support import run_cli, run_cli_expecting_error, run_cli_json

OPTIONS = ["--size", 32, "--detectors", "none", "--extras", "rgb"]


@pytest.fixture
def flat_source(synthetic_dataset, tmp_path):
    (directory := tmp_path / "flat").mkdir()
    for name in ("car", "cup"):
        for photo in sorted((synthetic_dataset / "photo" / name).iterdir())[:4]:
            shutil.copy(photo, directory / f"{name}-{photo.name}")
    return directory


def test_training_and_merging_need_labels(flat_source, cache, output_directory, tmp_path):
    result = run_cli("extract", flat_source, "--out", output_directory, *OPTIONS)
    assert "8 unlabelled photos" in result.stdout
    assert run_cli_json("inspect", output_directory)["classes"] == []
    for command in (["train"], ["train", cache], ["merge"], ["merge", cache]):
        output = run_cli_expecting_error(*command, output_directory, "--out", tmp_path / "new")
        assert "holds unlabelled photos" in output
        assert not (tmp_path / "new").exists()
    with pytest.raises(edgecache.EdgecacheError, match="holds unlabelled photos"):
        edgecache.RBTEDataset(output_directory)


def test_labels_can_be_added_and_are_not_lost_silently(flat_source, output_directory):
    arguments = ["extract", flat_source, "--out", output_directory, *OPTIONS]
    run_cli(*arguments)
    rows = [f"{photo.name},{photo.name[:3]}" for photo in flat_source.iterdir()]
    (flat_source / "labels.csv").write_text("\n".join(["path,label", *rows]))
    run_cli(*arguments)
    (flat_source / "labels.csv").unlink()
    assert "has labels, and none were read" in run_cli_expecting_error(*arguments)
    assert run_cli_json("inspect", output_directory)["class_counts"] == {"car": 4, "cup": 4}


def test_new_subdirectory_does_not_evict_unlabelled_photos(flat_source, output_directory):
    arguments = ["extract", flat_source, "--out", output_directory, *OPTIONS]
    run_cli(*arguments)
    (flat_source / "june").mkdir()
    shutil.copy(flat_source / "car-0000.jpg", flat_source / "june")
    assert "leave out 7 photos" in run_cli_expecting_error(*arguments)
    run_cli(*arguments, "--dataset", "unlabelled")
    run_cli(*arguments)
    assert len(edgecache.open(output_directory)) == 9
