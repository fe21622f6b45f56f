"""The default and zero-shot recipes, on a tiny image-text model with random weights."""

import json
import re
import shutil
from contextlib import nullcontext

import open_clip
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

import edgecache
from edgecache.images.decoding import load_photo
from edgecache.images.resizing import resize
from edgecache.models.image_text import ImageTextModel, load_tower
from edgecache.models.serialization import load_model
from edgecache.runtime.weights_hash import compute_weights_hash
from edgecache.train.engine import loop
from tests.support import compute_onnx_logits, run_cli, run_cli_expecting_error, run_cli_json

PROMPTS = ("a sketch of a {}", "a simple doodle of a {}", "a line drawing of a {}")


def load_weights(run):
    return load_model(run)[1].state_dict()


def test_zero_shot_logits_equal_open_clip(cache, tiny_clip, synthetic_dataset, tmp_path):
    model = edgecache.fit(cache, tmp_path, recipe="zero-shot", device="cpu", **tiny_clip)
    model_name = f"local-dir:{tiny_clip['backbone_weights']}"
    reference, _, preprocess = open_clip.create_model_and_transforms(model_name)
    with torch.no_grad():
        tokens = [open_clip.tokenize([p.format(c) for p in PROMPTS], 16) for c in model.classes]
        text = F.normalize(torch.stack([reference.encode_text(t, True).mean(0) for t in tokens]))
        views = model.views(file := synthetic_dataset / "sketch/car/0000.png")
        image = preprocess(Image.fromarray(resize(load_photo(file).pixels, 32, 32)))
        expected = 100 * reference.eval().encode_image(image[None], True) @ text.T
        actual = model.network(torch.from_numpy(views)) * model.card.calibration.temperature
        torch.testing.assert_close(actual, expected, atol=0.5, rtol=0)


def test_default_run_has_baseline_scores_and_standalone_model(
    default_recipe_run, export_shared, synthetic_dataset, tmp_path
):
    scores = json.loads((default_recipe_run / "scores.json").read_text())
    assert scores == run_cli_json("evaluate", default_recipe_run, synthetic_dataset, "--baseline")
    assert "what training added" in (default_recipe_run / "report.html").read_text()
    assert "from the web" in scores["pretraining"]
    assert not any("token" in key for key in load_weights(default_recipe_run))

    model = edgecache.load_classifier(
        shutil.copy(default_recipe_run / "model.safetensors", tmp_path), "cpu"
    )
    views = model.views(synthetic_dataset / "sketch/car/0000.png")
    assert views.shape == (1, 32, 32, 3)
    onnx_file = export_shared(default_recipe_run)
    expected = model.network(torch.from_numpy(views)).detach().numpy()
    assert compute_onnx_logits(onnx_file, views) == pytest.approx(expected, abs=1e-3)


def test_resumed_run_keeps_photo_selection_and_weight_averaging(
    default_recipe_run, cache_with_text, tiny_clip, tmp_path, monkeypatch
):
    settings = {"recipe": default_recipe_run / "recipe.yaml", "device": "cpu"}
    with monkeypatch.context() as patch, pytest.raises(edgecache.EdgecacheError, match="Stopped"):
        patch.setattr(loop, "capture_stop_signals", lambda: nullcontext([15]))
        edgecache.fit(cache_with_text, tmp_path / "resumed", **settings)
    edgecache.fit(cache_with_text, tmp_path / "resumed", **settings)
    torch.testing.assert_close(
        load_weights(tmp_path / "resumed"), load_weights(default_recipe_run), atol=0, rtol=0
    )

    edgecache.fit(cache_with_text, tmp_path / "last", weight_averaging=0, **settings)
    name = "visual.transformer.resblocks.0.mlp.c_fc.weight"
    key = f"encoder.backbone.{name}"
    initial = load_tower("", tiny_clip["backbone_weights"]).state_dict()[name]
    updates = (load_weights(run)[key] - initial for run in (default_recipe_run, tmp_path / "last"))
    torch.testing.assert_close(2 * next(updates), next(updates), atol=5e-7, rtol=0.01)
    assert not torch.equal(load_weights(default_recipe_run)[key], initial)


def test_lora_training_saves_a_low_rank_update_of_the_linear_layers_only(
    default_recipe_run, cache_with_text, tiny_clip, tmp_path
):
    settings = {"lora_rank": 2, "max_steps": 2, "learning_rate": 0.01, "device": "cpu"}
    edgecache.fit(cache_with_text, tmp_path, **settings, **tiny_clip)
    initial = load_tower("", tiny_clip["backbone_weights"]).state_dict()
    saved = load_model(tmp_path)[1].encoder.backbone.state_dict()
    updates = [saved[key] - initial[key] for key in initial if not saved[key].equal(initial[key])]
    assert [torch.linalg.matrix_rank(update, rtol=1e-3) for update in updates] == [2] * 6


def test_description_changes_only_its_class_row(cache, tiny_clip, tmp_path):
    arguments = [
        "train",
        cache,
        "--recipe=zero-shot",
        *(f"--set={k}={v}" for k, v in tiny_clip.items() if k != "rbte"),
    ]
    run_cli(*arguments, "--set=rbte.size=32", "--out", tmp_path / "a")
    run_cli(
        *arguments, "--set=rbte.size=32", "--out", tmp_path / "b", "--set=descriptions.cup=a mug"
    )
    first, second = (load_weights(tmp_path / name)["head.output.weight"] for name in "ab")
    assert (first != second).any(1).tolist() == [False, True, False, False, False, False]


def test_hub_tokenizer_canonicalizes_and_pads_text(tiny_clip, tmp_path):
    model_directory = shutil.copytree(tiny_clip["backbone_weights"], tmp_path / "model")
    config = json.loads((model_directory / "open_clip_config.json").read_text())
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "a": 1, "<pad>": 2, "cat": 3}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(model_directory / "tokenizer.json"))
    (model_directory / "tokenizer_config.json").write_text('{"pad_token": "<pad>"}')
    config["model_cfg"]["text_cfg"] |= {
        "hf_tokenizer_name": "x/y",
        "tokenizer_kwargs": {"clean": "canonicalize"},
    }
    (model_directory / "open_clip_config.json").write_text(json.dumps(config))
    assert ImageTextModel("", model_directory, None)._tokenize(["A Cat!"]).tolist() == [
        [1, 3] + [2] * 14
    ]


def test_model_file_with_tower_address_is_rejected(default_recipe_run, tmp_path):
    metadata = json.loads(load_model(default_recipe_run)[0].to_json())
    metadata["vision_tower"]["vision_cfg"]["timm_model_name"] = "local-dir:resnet18"
    safetensors.torch.save_file(
        load_weights(default_recipe_run),
        tmp_path / "model.safetensors",
        {"edgecache": json.dumps(metadata)},
    )
    assert "not an edgecache model" in run_cli_expecting_error("predict", tmp_path, "drawing.png")


def test_unusable_backbone_is_rejected_with_reason(cache, demo_run, synthetic_dataset, tmp_path):
    arguments = ["train", cache, "--out", tmp_path]
    assert "no text tower" in run_cli_expecting_error(*arguments, "--set=backbone=resnet18.tv_in1k")
    assert "--set backbone_weights=DIRECTORY" in run_cli_expecting_error(*arguments)
    assert "no zero-shot baseline" in run_cli_expecting_error(
        "evaluate", demo_run, synthetic_dataset, "--baseline"
    )


def test_robustness_real_scores_classes_unknown_to_model(
    default_recipe_run, synthetic_dataset, tmp_path
):
    shutil.copytree(synthetic_dataset / "sketch/star", tmp_path / "comet")
    table = run_cli("robustness", default_recipe_run, tmp_path, "--real", "--every", 2).output
    assert len(re.findall(r"\| (?:0|50|100)\.0%", table)) == 3


def test_load_tower_equals_tower_of_full_model(tiny_clip, tmp_path):
    model_directory = shutil.copytree(tiny_clip["backbone_weights"], tmp_path / "model")
    expected_tower = ImageTextModel("", model_directory, None).tower
    assert compute_weights_hash(load_tower("", model_directory)) == compute_weights_hash(
        expected_tower
    )
    (model_directory / "open_clip_model.safetensors").write_text("<html>Sign in</html>")
    with pytest.raises(edgecache.EdgecacheError, match="cannot load"):
        load_tower("", model_directory)
