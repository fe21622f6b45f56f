"""`edgecache export --onnx`."""

import json
import shutil
import subprocess
import sys

import onnx
import pytest
import torch

import edgecache
from edgecache.models.config import ModelConfig, Pen
from edgecache.models.network import create_network
from edgecache.models.serialization import save_model
from tests.support import (
    compute_onnx_logits,
    run_cli_expecting_error,
)


def test_onnx_logits_equal_torch_logits_for_any_batch_size(synthetic_dataset, tmp_path):
    config = ModelConfig("test_resnet", ["ü", "b", "c"], 48, "cosine", pen=Pen(True, 1.0))
    save_model(tmp_path / "model.safetensors", config, network := create_network(config).eval())
    classifier = edgecache.load_classifier(tmp_path, "cpu")
    exported = edgecache.export(classifier, onnx=(file := tmp_path / "new/model.onnx"))
    assert exported.classes == config.classes
    views = config.views.render(synthetic_dataset / "sketch/car/0000.png", 48)
    for batch in (views, views[:1]):
        expected = network(torch.from_numpy(batch)).detach().numpy()
        assert compute_onnx_logits(file, batch) == pytest.approx(expected, abs=1e-4)
    metadata = {entry.key: json.loads(entry.value) for entry in onnx.load(file).metadata_props}
    assert (metadata["classes"], metadata["preprocessing"]["scales"]) == (
        config.classes,
        [0.9, 0.65, 0.45],
    )
    assert b"network.py" not in file.read_bytes()
    assert "was not overwritten" in run_cli_expecting_error(
        "export", tmp_path, "--onnx", tmp_path / "model.safetensors"
    )


@pytest.mark.parametrize("model", ["demo_run", "default_recipe_run"])
def test_export_predicts_without_torch(model, request, export_shared, synthetic_dataset, tmp_path):
    run_directory, file = request.getfixturevalue(model), tmp_path / "model.onnx"
    shutil.copy(export_shared(run_directory), file)
    classifier = edgecache.load_classifier(run_directory)
    script = (
        "import sys; from edgecache.pipelines.cli import main; "
        "sys.modules.update(dict.fromkeys(BLOCKED_MODULES)); main()"
    ).replace("BLOCKED_MODULES", repr(["torch", "timm", "h5py", "scipy", "skimage", "matplotlib"]))
    arguments = ["predict", file, synthetic_dataset / "sketch/star", "--json"]
    predictions = json.loads(subprocess.check_output([sys.executable, "-c", script, *arguments]))
    for actual, expected in zip(
        predictions, classifier.predict(synthetic_dataset / "sketch/star"), strict=True
    ):
        assert actual["probability"] == pytest.approx(expected.probability, abs=0.03)
        assert actual["known_score"] == pytest.approx(expected.known_score, abs=0.1)
    exported, sketches = edgecache.load_classifier(file), synthetic_dataset / "sketch/star"
    assert exported.embed(sketches) == pytest.approx(classifier.embed(sketches), abs=0.02)
    assert exported.embed([]).shape == classifier.embed([]).shape
    assert "only predicts" in run_cli_expecting_error(
        "evaluate", file, synthetic_dataset / "sketch"
    )
    file.write_bytes(file.read_bytes()[:999])
    assert "damaged" in run_cli_expecting_error("predict", file, synthetic_dataset / "sketch/star")
