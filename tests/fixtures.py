"""Fixtures that several test modules share."""

import copy
import functools
import json
import math
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch

import edgecache
from edgecache.acceleration import int8_convolution
from edgecache.detectors import BUILT_IN_DETECTORS
from edgecache.detectors.weights import files as weight_files
from edgecache.detectors.weights.sources import BUNDLED_DIRECTORY
from edgecache.features.object_masks import MASK_MODEL
from edgecache.pipelines.extract.generators import EntryGenerators
from edgecache.pipelines.report import page
from edgecache.pipelines.synthetic.dataset import write_synthetic_set
from edgecache.pipelines.synthetic.render import render_photo
from edgecache.runtime.devices import select_device
from edgecache.store.extras import is_extra
from edgecache.system.locking import try_lock
from tests.support import QUICK_TRAIN_OPTIONS, run_cli


@pytest.fixture(scope="session")
def build_shared(tmp_path_factory):
    """Return a function that calls `build(path)` once across xdist workers and returns `path`."""
    root = tmp_path_factory.getbasetemp()
    root = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "shared"
    root.mkdir(exist_ok=True)

    def build_once(name, build):
        path, marker = root / name / name, root / name / "complete"
        with try_lock(root / f"{name}.lock", math.inf):
            if not marker.exists():
                shutil.rmtree(path.parent, ignore_errors=True)
                path.parent.mkdir()
                build(path)
                marker.touch()
        return path

    return build_once


@pytest.fixture(scope="session", autouse=True)
def memoize_slow_steps():
    """Decompress each shipped detector once, and plot each set of metric names once."""
    load_detector, plot_curves, plots = weight_files.load_detector, page.plot_training_curves, {}
    load_shipped = functools.cache(load_detector)

    def load_memoized(path, name):
        if path.parent != BUNDLED_DIRECTORY:
            return load_detector(path, name)
        return copy.deepcopy(load_shipped(path, name))

    def plot_memoized(epochs):
        if (key := (frozenset(epochs[0]), len(epochs) == 1)) not in plots:
            plots[key] = plot_curves(epochs)
        return plots[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(weight_files, "load_detector", load_memoized)
        patch.setattr(page, "plot_training_curves", plot_memoized)
        yield


@pytest.fixture(scope="session", autouse=True)
def share_detector_sets():
    """Calibrate and pack each list of bundled int8 detectors once for all extractions."""
    create_detector_set, detector_sets = EntryGenerators.detector_set.func, {}

    def get_detector_set(generators):
        names = tuple(generators.detectors)
        if (
            not all(map(is_extra, generators.weights))
            or generators.imports_edge_images
            or not set(names) <= set(BUILT_IN_DETECTORS)
            or select_device(generators.device).type != "cpu"
            or not int8_convolution.is_supported()
        ):
            return create_detector_set(generators)
        if names not in detector_sets:
            detector_sets[names] = create_detector_set(generators)
        return copy.copy(detector_sets[names])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(EntryGenerators.detector_set, "func", get_detector_set)
        yield


@pytest.fixture(scope="session")
def test_data_directory():
    """The directory with real data sets in `data/` and edge-case files in `inputs/`."""
    if "EDGECACHE_TEST_DATA" not in os.environ:
        pytest.skip("EDGECACHE_TEST_DATA is not set")
    return Path(os.environ["EDGECACHE_TEST_DATA"])


@pytest.fixture
def http_server(tmp_path, monkeypatch):
    """A (directory, URL) pair: a loopback HTTP server serves the directory at the URL."""
    (directory := tmp_path / "served").mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield directory, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def photo():
    return render_photo("house", 144, 192, np.random.default_rng(0))


@pytest.fixture(scope="session")
def synthetic_dataset(build_shared):
    """A data set of six classes, each with ten images in `photo/` and four in `sketch/`."""
    sizes = (96, 96), (60, 90), (120, 84)
    return build_shared("shapes", lambda root: write_synthetic_set(root, 10, 4, sizes=sizes))


@pytest.fixture(scope="session")
def cache(synthetic_dataset, build_shared):
    """A four-shard cache of `synthetic_dataset`. Tests that modify it use `cache_copy`."""
    arguments = ["extract", synthetic_dataset, "--size", 64, "--shard-size", 16, "--extras", "rgb"]
    return build_shared("synthetic", lambda path: run_cli(*arguments, "--out", path))


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cache_copy(cache, tmp_path):
    return shutil.copytree(cache, tmp_path / "cache")


@pytest.fixture
def photos_copy(synthetic_dataset, tmp_path):
    return shutil.copytree(synthetic_dataset / "photo", tmp_path / "my photos")


@pytest.fixture(scope="session")
def demo_run(cache, build_shared):
    return build_shared(
        "quick", lambda path: run_cli("train", cache, "--out", path, *QUICK_TRAIN_OPTIONS)
    )


@pytest.fixture(scope="session")
def teacher_weights(build_shared):
    """Files of random weights by extra name: a two-layer mask network and a small teacher."""
    builders, name = timm.models._registry._model_entrypoints, MASK_MODEL.partition(".")[0]
    builders[name] = partial(builders[name], depth=2, mlp_ratio=0.25)

    def build_weights(model_name, **options):
        def save_weights(file):
            torch.manual_seed(0)
            safetensors.torch.save_file(timm.create_model(model_name, **options).state_dict(), file)

        return build_shared(f"{model_name}.safetensors", save_weights)

    return {
        "mask": build_weights(MASK_MODEL, img_size=224),
        "teacher:test_resnet": build_weights("test_resnet"),
    }


@pytest.fixture(scope="session")
def cache_with_extras(cache, synthetic_dataset, teacher_weights, build_shared, tmp_path_factory):
    """`cache` with the entries of `teacher_weights`. Tests lock it, so each worker has a copy."""

    def add_extras(directory):
        shutil.copytree(cache, directory)
        weights = [f"--weights={extra}={file}" for extra, file in teacher_weights.items()]
        extras = ",".join(teacher_weights)
        run_cli("extract", synthetic_dataset, "--out", directory, "--extras", extras, *weights)

    worker_directory = tmp_path_factory.mktemp("caches") / "extras"
    return shutil.copytree(build_shared("extras", add_extras), worker_directory)


@pytest.fixture(scope="session")
def tiny_clip(build_shared):
    """Recipe settings that select a tiny image-text model with random weights."""

    def save_model(directory):
        import open_clip

        directory.mkdir()
        vision = {"image_size": 32, "patch_size": 8, "width": 32, "head_width": 16, "layers": 2}
        text = {"context_length": 16, "width": 16, "heads": 1, "layers": 1}
        config = {"embed_dim": 24, "vision_cfg": vision, "text_cfg": text}
        (directory / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
        torch.manual_seed(0)
        weights = open_clip.CLIP(**config).state_dict()
        safetensors.torch.save_file(weights, directory / "open_clip_model.safetensors")

    directory = build_shared("clip", save_model)
    return {"backbone": "hf-hub:tests/tiny", "backbone_weights": directory, "rbte": {"size": 32}}


@pytest.fixture(scope="session")
def cache_with_text(cache_with_extras, build_shared):
    """A copy of `cache_with_extras`, to which `default_recipe_run` adds teacher features."""
    return build_shared("text", partial(shutil.copytree, cache_with_extras))


@pytest.fixture(scope="session")
def default_recipe_run(cache_with_text, tiny_clip, build_shared):
    """The directory of a finished run of the default recipe, with `tiny_clip` as backbone."""
    settings = {"device": "cpu", "learning_rate": 1e-3, **tiny_clip}
    return build_shared("default", partial(edgecache.fit, cache_with_text, **settings))
