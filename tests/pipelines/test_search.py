"""Searching a cache by sketch, from the command line and from Python."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import edgecache
from edgecache.errors import EdgecacheError
from edgecache.inference import feature_table
from edgecache.inference.classifier import Classifier
from edgecache.pipelines.evaluate.retrieval import compute_precisions
from edgecache.sketches.scribbles import generate_scribbles
from edgecache.store.index import UNFINISHED_NAME
from tests.support import create_archive, run_cli, run_cli_expecting_error, run_cli_json

ENTRY = "teacher:tests--tiny"
QUANTIZATION_TOLERANCE = 0.02  # of a score, at the tiny model's width of 24


@pytest.fixture(scope="module")
def model(default_recipe_run):
    return edgecache.load_classifier(default_recipe_run, "cpu")


@pytest.fixture
def sketches(synthetic_dataset):
    return [synthetic_dataset / f"sketch/{name}/0000.png" for name in ("star", "car")]


@pytest.fixture
def extract_features(tiny_clip):
    """Return a function that extracts only the tiny model's features."""
    weights = {ENTRY: tiny_clip["backbone_weights"]}
    options = {"detectors": [], "extras": ENTRY, "weights": weights, "size": 32, "shard_size": 4}
    return lambda source, out, **others: edgecache.extract(
        source, out, workers=0, **options | others
    )


@pytest.fixture
def flat_source(synthetic_dataset, tmp_path):
    (directory := tmp_path / "flat").mkdir()
    for photo in synthetic_dataset.glob("photo/*/0000.jpg"):
        shutil.copy(photo, directory / f"{photo.parent.name}.jpg")
    return directory


def normalize(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def compute_expected_scores(model, cache, sketches):
    """Return the cosine similarities of the centered features, without quantization."""
    features = [cache.read_teacher_features(index, ENTRY) for index in range(len(cache))]
    photos = normalize(np.array(features, float))
    return model.embed(sketches) @ normalize(photos - photos.mean(0)).T


def assert_matches_reference(index, cache_path, sketches):
    cache = edgecache.open(cache_path)
    expected = compute_expected_scores(index.model, cache, sketches)
    for result, scores in zip(index.search(sketches, top=1000), expected, strict=True):
        _, labels, actual, indices = zip(*result.matches, strict=True)
        assert sorted(indices) == list(range(len(cache)))
        assert list(actual) == sorted(actual, reverse=True)
        np.testing.assert_allclose(actual, scores[list(indices)], atol=QUANTIZATION_TOLERANCE)
        assert labels == tuple(cache.classes[cache.labels[i]] or None for i in indices)


def test_command_prints_the_ranking_and_a_preview(
    model, default_recipe_run, cache_with_text, sketches, synthetic_dataset, tmp_path
):
    assert_matches_reference(
        edgecache.PhotoIndex(model, cache_with_text), cache_with_text, sketches
    )
    arguments = ["search", default_recipe_run, cache_with_text, *sketches, "--top", 3]
    records = run_cli_json(*arguments, "--preview", tmp_path / "sheet.png")
    assert [record["file"] for record in records] == list(map(str, sketches))
    match = records[0]["matches"][0]
    assert list(match) == ["path", "label", "score"]
    assert match["path"].startswith(f"{synthetic_dataset}/photo/{match['label']}/")
    assert Image.open(tmp_path / "sheet.png").size == (4 * 164 + 4, 2 * 180)

    Image.new("L", (64, 64), 255).save(tmp_path / "blank.png")
    output = run_cli_expecting_error(*arguments, tmp_path / "blank.png")
    assert match["path"] in output
    assert "empty" in output.splitlines()[-1]


def test_index_follows_extraction(
    model, extract_features, flat_source, output_directory, sketches, photo, monkeypatch
):
    extract_features(flat_source, output_directory)
    index = edgecache.PhotoIndex(model, output_directory)
    (flat_source / "star.jpg").unlink()  # in the second of two shards
    Image.fromarray(photo).save(flat_source / "new.png")
    extract_features(flat_source, output_directory)

    (output_directory / UNFINISHED_NAME).touch()
    assert str(flat_source / "star.jpg") in [m.path for m in index.search(sketches)[0].matches]
    (output_directory / UNFINISHED_NAME).unlink()
    read_block, read_shards = feature_table._read_block, []
    monkeypatch.setattr(
        feature_table, "_read_block", lambda *args: read_shards.append(args[1]) or read_block(*args)
    )
    paths = {match.path for match in index.search(sketches)[0].matches}
    assert paths == set(map(str, flat_source.iterdir()))
    assert read_shards == [1, 2]
    assert_matches_reference(index, output_directory, sketches)


def test_merged_cache_has_its_own_samples_and_labels(
    model, extract_features, cache_with_text, flat_source, sketches, tmp_path
):
    (flat_source / "labels.csv").write_text("path,label\ncup.jpg,mug\nfish.jpg,trout\ncar.jpg,car")
    extract_features(flat_source / "labels.csv", tmp_path / "second")
    edgecache.merge([cache_with_text, tmp_path / "second"], tmp_path / "merged", cap=3)
    index = edgecache.PhotoIndex(model, tmp_path / "merged")
    assert_matches_reference(index, tmp_path / "merged", sketches)
    matches = index.search(sketches, top=100)[0].matches
    assert [m.path for m in matches if m.label == "trout"] == [str(flat_source / "fish.jpg")]


def test_thumbnail_comes_from_an_archive_or_else_from_the_cache(
    model, extract_features, output_directory, sketches, tmp_path
):
    Image.new("RGB", (80, 40), "red").save(tmp_path / "red.png")
    archive = create_archive(tmp_path / "a.zip", {"red.png": (tmp_path / "red.png").read_bytes()})
    extract_features(archive, output_directory, extras=[ENTRY, "rgb"])
    for tolerance in (0, 8):  # the cache's copy is a JPEG
        index = edgecache.PhotoIndex(model, output_directory)
        [match] = index.search(sketches)[0].matches
        assert (match.path, match.score) == (f"{archive}/red.png", pytest.approx(0, abs=1e-3))
        expected = np.broadcast_to([255, 0, 0], (10, 20, 3))
        np.testing.assert_allclose(index.read_thumbnail(match, 20), expected, atol=tolerance)
        archive.unlink(missing_ok=True)


def test_model_without_a_center_estimates_the_sketch_mean(
    default_recipe_run, cache_with_text, sketches
):
    model = edgecache.load_classifier(default_recipe_run, "cpu")
    assert model.is_centered
    model.head.centre.zero_()
    index = edgecache.PhotoIndex(model, cache_with_text)
    scribbles = np.stack(list(map(model.views, generate_scribbles(16))))
    mean = 0.7 * normalize(model.compute_outputs(scribbles).embedding).mean(0)
    embeddings = model.embed(sketches)
    expected = index.table.compute_similarities(normalize(embeddings - mean))
    np.testing.assert_allclose(index.compute_scores(embeddings), expected, atol=1e-4)


def test_export_ranks_like_its_model(
    model, default_recipe_run, export_shared, cache_with_text, sketches
):
    export = edgecache.load_classifier(export_shared(default_recipe_run))
    actual, expected = (
        [
            match.score
            for match in edgecache.search(m, cache_with_text, sketches[0], top=60)[0].matches
        ]
        for m in (export, model)
    )
    np.testing.assert_allclose(actual, expected, atol=0.05)


def test_other_feature_space_is_an_error(model, cache, cache_with_text, sketches):
    with pytest.raises(EdgecacheError, match=f"share no feature space.* --extras {ENTRY}"):
        edgecache.search(model, cache, sketches)
    for changes, message in (
        ({"teacher_sha256": "0" * 64}, "with the weights 000000000000"),
        ({"backbone": "test_resnet", "teacher_sha256": ""}, "was not trained against"),
    ):
        other = Classifier(replace(model.card, **changes), model.network, model.device)
        with pytest.raises(EdgecacheError, match=message):
            edgecache.search(other, cache_with_text, sketches)


def test_precisions_of_a_known_ranking():
    is_relevant = np.isin(np.arange(20), [19, 17, 0])  # at ranks 1, 3 and 20
    expected = (1 + 2 / 3 + 3 / 20) / 3, 0.2
    assert compute_precisions(np.arange(20.0), is_relevant) == pytest.approx(expected)


def test_evaluate_scores_the_ranking_that_search_gives(
    model, default_recipe_run, cache_with_text, synthetic_dataset, tmp_path
):
    shutil.copytree(synthetic_dataset / "sketch/cup", tmp_path / "cup")
    arguments = [
        "evaluate",
        default_recipe_run,
        tmp_path,
        "--cache",
        cache_with_text,
        "--workers=0",
    ]
    scores = run_cli_json(*arguments)["retrieval"]
    results = edgecache.search(model, cache_with_text, tmp_path / "cup", top=60)
    hits = np.array([[match.label == "cup" for match in result.matches] for result in results])
    precisions = hits.cumsum(1) / np.arange(1, 61)
    assert scores["mean_average_precision"] == pytest.approx(100 * precisions[hits].mean())
    assert scores["precision_at_10"] == pytest.approx(100 * precisions[:, 9].mean())
    baseline = scores["baseline"]["mean_average_precision"]
    assert baseline != scores["mean_average_precision"]
    assert f"{baseline:.1f}%" in run_cli(*arguments).stdout
