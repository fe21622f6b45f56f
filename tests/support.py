"""Constants and helper functions that several test modules share."""

import io
import json
import socket
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import numpy as np
import torch
from click.testing import CliRunner
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt

import edgecache
from edgecache.pipelines.cli import main
from edgecache.pipelines.overrides import parse_overrides
from edgecache.pipelines.synthetic.render import render_photo
from edgecache.train.recipes.recipe import Recipe

REPOSITORY_ROOT = Path(__file__).parents[1]
HTML_MARKUP = "<img src=x onerror=alert(1)>"
SMALL_CACHE_OPTIONS = ["--size", 32, "--shard-size", 16, "--extras=none"]
HED_CACHE_OPTIONS = [*SMALL_CACHE_OPTIONS, "--detectors", "hed"]
QUICK_TRAIN_OPTIONS = [
    *("--recipe", "demo", "--set", "backbone=resnet10t"),  # converges in these few steps
    *("--set", "epochs=3", "--set", "batch_size=16", "--set", "rbte.size=48"),
]
# For tests that need a run, but not an accurate model.
MINIMAL_TRAIN_OPTIONS = [
    *QUICK_TRAIN_OPTIONS,
    "--set=backbone=test_resnet",
    "--set=epochs=1",
    "--set=rbte.size=32",
]
TINY_MODEL_OPTIONS = [
    *("--set=backbone=test_resnet", "--set=pretrained=false", "--set=rbte.size=32"),
    *("--set=batch_size=16", "--set=epochs=1"),
]


def load_recipe(name, overrides=()):
    return Recipe.load(name, **parse_overrides(overrides))


def run_cli(*arguments):
    """Run the command in this process, assert that it succeeds, and return click's result."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def run_cli_json(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


def run_cli_expecting_error(*arguments):
    """Assert that the command fails without a traceback, and return its output."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code != 0, result.output
    assert "Traceback" not in result.output
    return result.output


def start_cli_process(*arguments, launcher=(), **options):
    """Start the command in a subprocess, with standard error merged into standard output."""
    command = [sys.executable, *launcher, "-m", "edgecache", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, **{"cwd": REPOSITORY_ROOT} | pipes | options)


def make_torchrun_launcher(process_count):
    """Return a `launcher` for `start_cli_process` that uses a free loopback port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address_options = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    return ["-m", "torch.distributed.run", f"--nproc-per-node={process_count}", *address_options]


def wait_for_success(process):
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


def wait_until(condition, process):
    """Poll until `condition()` is true. Fail if `process` exits first."""
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.005)


def read_shard_bytes(cache_directory):
    """Return {file name: contents} for the shards in `cache_directory`."""
    return {shard.name: shard.read_bytes() for shard in sorted(cache_directory.glob("shard_*.h5"))}


def read_samples_by_path(cache_directory):
    """Return {photo path: (class name, bytes of the HED edge map)}."""
    cache = edgecache.open(cache_directory)
    return {
        path: (cache.classes[cache.labels[index]], cache.edge_map(index, "hed").tobytes())
        for index, path in enumerate(cache.paths)
    }


def get_shard_mtimes(cache_directory):
    return {shard.name: shard.stat().st_mtime_ns for shard in cache_directory.glob("shard_*.h5")}


def compute_f_measure(actual, expected, tolerance):
    """Return the F-measure of two edge masks, matching pixels within `tolerance` pixels."""
    actual, expected = actual > 0, expected > 0
    precision = np.mean(distance_transform_edt(~expected)[actual] <= tolerance)
    recall = np.mean(distance_transform_edt(~actual)[expected] <= tolerance)
    return 2 * precision * recall / max(precision + recall, 1e-9)


def make_photo_batch(photo_count, height=48, width=64):
    rng = np.random.default_rng(0)
    return torch.tensor(
        np.stack([render_photo("car", height, width, rng) for _ in range(photo_count)])
    )


def compute_correlation(first, second):
    return np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]


def create_empty_files(root, *paths):
    """Create an empty file at each of `paths` under `root`, and return `root`."""
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


def create_archive(archive, members):
    """Write `members`, {name: content}, to the zip or tar file `archive`, and return its path."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive, "w") as writer:
            for name, content in members.items():
                writer.writestr(name, content)
        return archive
    with tarfile.open(archive, "w:gz" if archive.suffix == ".gz" else "w") as writer:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            writer.addfile(info, io.BytesIO(content))
    return archive


def compute_onnx_logits(file, views):
    import onnxruntime

    return onnxruntime.InferenceSession(file).run(["logits"], {"views": views})[0]


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda children: (
        st.lists(children, max_size=4) | st.dictionaries(st.text(max_size=5), children, max_size=2)
    ),
    max_leaves=12,
)
