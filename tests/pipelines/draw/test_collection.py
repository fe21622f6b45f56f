"""The file of labelled sketches that the drawing page writes."""

import json

import pytest

from edgecache.pipelines.draw.collection import Collection


@pytest.mark.parametrize("moved_path", ["collected", "collected/drawings.ndjson"])
def test_collection_is_recreated_after_a_move(tmp_path, moved_path):
    collection = Collection(tmp_path / "collected")
    collection.add(b"[[[0, 9], [0, 9]]]", "first")
    (tmp_path / moved_path).rename(tmp_path / "moved")
    collection.add(b"[[[0, 9], [0, 9]]]", "second")
    assert json.loads(collection.file.read_text())["word"] == "second"


def read_labels(collection):
    return [json.loads(line)["word"] for line in collection.file.read_text().strip().splitlines()]


def test_sketch_is_stored_once_with_its_latest_label_across_restarts(tmp_path):
    sketch_id = Collection(tmp_path).add(b"[[[0, 9], [0, 9]]]", "first")
    collection = Collection(tmp_path)
    collection.add(b"[[[0, 9], [9, 0]]]", "other")
    assert collection.add(b"[[[0,9],[0,9]]]", "first") == sketch_id
    assert read_labels(collection) == ["first", "other"]
    collection.add(b"[[[0, 9], [0, 9]]]", "second")
    assert read_labels(collection) == ["second", "other"]


def test_removal_keeps_other_records_and_file_permissions(tmp_path):
    collection = Collection(tmp_path)
    collection.file.write_text('\n{"word": "without an ID", "drawing": [[[0, 9], [0, 9]]]}')
    collection.file.chmod(0o600)
    sketch_id = collection.add(b"[[[0, 9], [0, 9]]]", "removed")
    collection.add(b"[[[0, 9], [9, 0]]]", "kept")
    assert [collection.remove(text) for text in ("", sketch_id, sketch_id)] == [False, True, False]
    assert read_labels(collection) == ["without an ID", "kept"]
    assert collection.file.stat().st_mode & 0o777 == 0o600


def test_truncated_record_is_saved_again(tmp_path):
    collection = Collection(tmp_path)
    collection.add(b"[[[0, 9], [0, 9]]]", "first")
    record = collection.file.read_bytes()
    collection.file.write_bytes(record[:-1])
    collection.add(b"[[[0, 9], [0, 9]]]", "first")
    assert collection.file.read_bytes() == record[:-1] + record
