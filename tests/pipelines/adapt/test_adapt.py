"""`edgecache adapt`."""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

import edgecache
from tests.support import (
    QUICK_TRAIN_OPTIONS,
    REPOSITORY_ROOT,
    run_cli,
    run_cli_expecting_error,
    run_cli_json,
)


def compute_logits(classifier, dataset):
    views = np.stack([classifier.views(file) for file in sorted(dataset.glob("sketch/*/*"))])
    return classifier.compute_head_logits(classifier.compute_latent(torch.from_numpy(views)))


def test_labelled_sketches_raise_accuracy_and_are_recorded(
    demo_run, training_sketches, synthetic_dataset, output_directory
):
    original_bytes = (demo_run / "model.safetensors").read_bytes()
    assert (
        "72 drawings of sketch"
        in run_cli("adapt", demo_run, training_sketches, "--out", output_directory).output
    )
    assert (demo_run / "model.safetensors").read_bytes() == original_bytes
    old, new = (
        run_cli_json("evaluate", directory, synthetic_dataset / "sketch")
        for directory in (demo_run, output_directory)
    )
    assert new["multi"]["accuracy"] > old["multi"]["accuracy"]
    assert (
        new["learnt_from"],
        run_cli_json("evaluate", output_directory, training_sketches)["learnt_from"],
    ) == (0, 72)
    for text in (
        run_cli("inspect", output_directory).output,
        (output_directory / "report.html").read_text(),
    ):
        assert "72 drawings of sketch (adapt)" in text
    assert (
        str(training_sketches.parent).encode()
        not in (output_directory / "model.safetensors").read_bytes()
    )
    assert "other data" in run_cli_expecting_error(
        "adapt", demo_run, training_sketches, "--out", demo_run
    )


def test_adapting_twice_equals_adapting_once_and_adds_new_labels(
    demo_run, training_sketches, synthetic_dataset, tmp_path
):
    for index, (source, name) in enumerate({"car": "Car", "star": "comet"}.items()):
        shutil.copytree(training_sketches / source, tmp_path / f"part{index}" / name)
    parts = [tmp_path / "part0", tmp_path / "part1"]
    once = edgecache.adapt(demo_run, parts, out=tmp_path / "once")
    first = edgecache.adapt(demo_run, parts[0], out=tmp_path / "first")
    edgecache.adapt(first, parts[1], out=tmp_path / "twice")
    twice = edgecache.load_classifier(tmp_path / "twice")
    assert once.classes == twice.classes == [*first.classes, "comet"]
    assert torch.allclose(
        compute_logits(once, synthetic_dataset), compute_logits(twice, synthetic_dataset), atol=0.05
    )
    assert len(twice.card.lessons) == 2


def test_one_sketch_preserves_calibration(demo_run, training_sketches, output_directory, tmp_path):
    """The base's cutoff and anchors accept all sketches; refitted ones would not."""
    (tmp_path / "one/car").mkdir(parents=True)
    shutil.copy(training_sketches / "car/0004.png", tmp_path / "one/car")
    base = edgecache.load_classifier(demo_run)
    base.card = replace(base.card, calibration=replace(base.card.calibration, cutoff=-50))
    base.network.scribbles.bias.data[-1] = 500
    adapted = edgecache.adapt(base, tmp_path / "one", out=output_directory)
    assert adapted.card.calibration.cutoff < -40
    assert adapted.classify_latent(adapted.encode_scribbles()).scribbles.max() < 0
    assert adapted.card.calibration.temperature == base.card.calibration.temperature


def test_class_without_usable_sketch_is_not_added(
    demo_run, training_sketches, output_directory, tmp_path
):
    shutil.copytree(training_sketches / "star", (source := tmp_path / "source") / "zodiac")
    for name in ("blank", "broken"):
        (source / name).mkdir()
    Image.new("L", (9, 9), 255).save(source / "blank/0.png")
    (source / "broken/0.png").write_text("no image")
    assert (
        "no usable drawing or photo: blank, broken"
        in run_cli("adapt", demo_run, source, "--out", output_directory).output
    )
    adapted = edgecache.load_classifier(output_directory)
    assert (adapted.classes[6:], adapted.head.counts.tolist()) == (["zodiac"], [0] * 6 + [12])


def test_adapt_uses_train_split_and_evaluate_uses_test_split(
    demo_run, training_sketches, synthetic_dataset, tmp_path
):
    shutil.copytree(training_sketches, (source := tmp_path / "source") / "train")
    shutil.copytree(synthetic_dataset / "sketch", source / "test")
    for index, options in enumerate(([], ["--unlabelled"])):
        output = run_cli("adapt", demo_run, source, "--out", tmp_path / str(index), *options).output
        assert "72 sketches from the train split" in output
        assert "Left out: 24 sketches from the test split" in output
        scores = run_cli_json("evaluate", tmp_path / str(index), source)
        assert (scores["sketches"], scores["learnt_from"]) == (24, 0)


def test_train_rejects_adapted_model_as_start(
    demo_run, cache, training_sketches, output_directory, tmp_path
):
    run_cli("adapt", demo_run, training_sketches, "--unlabelled", "--out", output_directory)
    arguments = [
        "train",
        cache,
        "--out",
        tmp_path / "run",
        *QUICK_TRAIN_OPTIONS,
        "--set",
        f"start_from={output_directory}",
    ]
    assert "takes nothing from drawings" in run_cli_expecting_error(*arguments)


def test_class_added_by_name_preserves_other_probabilities(
    default_recipe_run, demo_run, synthetic_dataset, output_directory
):
    assert "no text tower" in run_cli_expecting_error(
        "adapt", demo_run, "--add-class", "smiley", "--out", output_directory
    )
    assert "nothing to adapt to" in run_cli_expecting_error(
        "adapt", default_recipe_run, "--out", output_directory
    )
    options = ["--add-class=smiley", "--add-class=Star", "--out", output_directory]
    assert "already has star" in run_cli("adapt", default_recipe_run, *options).output
    old, new = map(edgecache.load_classifier, (default_recipe_run, output_directory))
    assert new.classes == [*old.classes, "smiley"]
    probabilities = compute_logits(new, synthetic_dataset)[:, :-1].softmax(1)
    assert torch.allclose(
        probabilities, compute_logits(old, synthetic_dataset).softmax(1), atol=1e-3
    )
    assert compute_logits(new, synthetic_dataset)[:, -1].std() > 0
    # The new row makes up for the edges' class means, which only the others have.
    row_lengths = new.head.base.output.weight.norm(dim=1).tolist()
    assert row_lengths == pytest.approx([1] * len(old.classes) + [1.15])


def write_photos(directory, seeds):
    """Write smoothly shaded random images, and return the parent of the class `directory`."""
    directory.mkdir(parents=True)
    for seed in seeds:
        pixels = np.random.default_rng(seed).integers(256, size=(6, 8, 3), dtype=np.uint8)
        Image.fromarray(pixels).resize((96, 72)).save(directory / f"{seed}.jpg")
    return directory.parent


def test_removing_a_class_preserves_other_logits(
    tiny_clip, training_sketches, synthetic_dataset, tmp_path
):
    settings = tiny_clip | {"descriptions": {"cup": "a mug"}}
    base = edgecache.create_classifier(["car", "cup", "star"], tmp_path / "base", **settings)
    run_cli("adapt", tmp_path / "base", "--remove-class", "Cup", "--out", tmp_path / "fewer")
    fewer = edgecache.load_classifier(tmp_path / "fewer")
    assert (fewer.classes, fewer.card.calibration) == (["car", "star"], base.card.calibration)
    torch.testing.assert_close(
        compute_logits(fewer, synthetic_dataset), compute_logits(base, synthetic_dataset)[:, ::2]
    )
    # Neither a removed class's description nor its sketches bring it back.
    options = {"add_classes": "moon", "out": tmp_path / "moon"}
    assert edgecache.adapt(fewer, **options).classes == ["car", "star", "moon"]
    options = {"remove_classes": "cup", "out": tmp_path / "adapted"}
    assert "cup" not in edgecache.adapt(base, training_sketches, **options).classes
    for options, message in [
        (["--remove-class=stars"], "lacks: stars (the model has star)"),
        (["--remove-class=car", "--remove-class=cup"], "at least 2"),
        (["--remove-class=car", "--add-class=Car"], "both add and remove"),
    ]:
        arguments = ["adapt", tmp_path / "base", *options, "--out", tmp_path / "invalid"]
        assert message in run_cli_expecting_error(*arguments)


def test_photos_give_the_same_rows_as_photos_or_as_drawings(default_recipe_run, tmp_path, caplog):
    write_photos(tmp_path / "photos/Car", [0, 1])
    photos = write_photos(tmp_path / "photos/comet", [2, 3])
    base = edgecache.load_classifier(default_recipe_run)
    actual = edgecache.adapt(base, photos, out=tmp_path / "as-drawings")
    assert "Read as 4 photos" in caplog.text
    (photos / "comet/broken.jpg").write_text("no image")
    expected = edgecache.adapt(base, photos=photos, out=tmp_path / "as-photos")
    assert "broken.jpg" in caplog.text
    assert actual.classes == expected.classes == [*base.classes, "comet"]
    assert (actual.head.counts.sum(), actual.card.lessons) == (0, [])
    torch.testing.assert_close(actual.head.output.weight, expected.head.output.weight)
    similarities = F.cosine_similarity(actual.head.base.output.weight[:-1], base.head.output.weight)
    assert (similarities < 0.999).tolist() == [name == "car" for name in base.classes]
    with pytest.raises(edgecache.EdgecacheError, match="no usable drawing"):
        edgecache.adapt(base, photos, unlabelled=True, out=tmp_path / "unlabelled")


@pytest.mark.parametrize("head", ["linear", "cosine", "gucnet"])
def test_format_1_model_adapts_and_rejects_a_dot(
    head, training_sketches, output_directory, tmp_path
):
    compressed = (REPOSITORY_ROOT / f"tests/data/format_1/{head}.safetensors.gz").read_bytes()
    (file := tmp_path / "old.safetensors").write_bytes(gzip.decompress(compressed))
    assert not edgecache.load_classifier(file).predict([[[5], [5]]])[0].known
    adapted = edgecache.adapt(file, training_sketches, remove_classes="dog", out=output_directory)
    assert (adapted.classes[:2], adapted.head.counts.sum()) == (["cat", "owl"], 72)


def test_model_without_text_tower_learns_a_class_from_the_edges_of_photos(
    demo_run, synthetic_dataset, output_directory, tmp_path
):
    (tmp_path / "photos/comet").mkdir(parents=True)
    for file in synthetic_dataset.glob("photo/star/000[0-2].jpg"):
        shutil.copy(file, tmp_path / "photos/comet")
    options = ["--photos", tmp_path / "photos", "--remove-class=star", "--out", output_directory]
    run_cli("adapt", demo_run, *options)
    adapted = edgecache.load_classifier(output_directory)
    assert (adapted.classes[5:], adapted.card.lessons) == (["comet"], [])
    assert adapted.head.base.output.weight[-1].any() and not adapted.head.counts.any()


def test_format_2_model_keeps_its_sums_and_known_rule(training_sketches, tmp_path):
    base = edgecache.load_classifier(REPOSITORY_ROOT / "tests/data/format_2/adapted.safetensors")
    fewer = edgecache.adapt(base, remove_classes=base.classes[0], out=tmp_path / "fewer")
    assert (fewer.classes, fewer.card.calibration) == (base.classes[1:], base.card.calibration)
    edgecache.adapt(fewer, training_sketches, out=tmp_path / "wider")
    wider = edgecache.load_classifier(tmp_path / "wider")
    assert wider.head.counts.sum() == base.head.counts[1:].sum() + 72
