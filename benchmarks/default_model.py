"""`edgecache predict` with the default model, start-up included."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from benchmarks.measure import Result, compare_timings, measure_seconds, run_python
from benchmarks.workload import Workload
from edgecache.errors import EdgecacheError
from edgecache.models.config import Calibration
from edgecache.models.network import create_network
from edgecache.models.serialization import save_model
from edgecache.pipelines.synthetic.shapes import SHAPES
from edgecache.system.progress import console
from edgecache.train.classification.model_config import create_model_config
from edgecache.train.recipes.recipe import Recipe

_SKETCH_COUNT = 400
_COLD_ROUND_COUNT = 5


def run_benchmark(workload: Workload) -> Iterator[Result]:
    try:
        model_path = write_default_model(workload.directory)
    except EdgecacheError:
        console.print("Skipping the default model: its configuration cannot be downloaded.")
        return
    files, device = list(islice(cycle(workload.sketch_paths), _SKETCH_COUNT)), workload.device
    predict = "-m", "edgecache", "predict", "--device", device, model_path
    zero_shot = "-m", "tests.reference.zero_shot", model_path, device
    yield compare_timings(
        "edgecache predict, the default model, one sketch, against `import torch, timm`",
        lambda _: run_python(*predict, files[0]),
        lambda _: run_python("-c", "import torch, timm"),
        round_count=_COLD_ROUND_COUNT,
    )
    yield Result(
        f"edgecache predict, the default model, {len(files)} sketches, against zero-shot",
        measure_seconds(lambda: run_python(*predict, *files)),
        measure_seconds(lambda: run_python(*zero_shot, *files)),
    ).divide_by(len(files))


def write_default_model(directory: Path) -> Path:
    """Write a calibrated model of the default recipe. Its weights are random, which is as fast."""
    config = create_model_config(Recipe.load("default"), list(SHAPES), {})
    config = replace(config, calibration=Calibration(temperature=1.0, cutoff=0.0))
    save_model(file := directory / "default.safetensors", config, create_network(config))
    return file
