"""Entire commands, including start-up, against minimal scripts that do the same work."""

from collections.abc import Iterator

from benchmarks.measure import Result, compare_timings, measure_mean_seconds, run_python
from benchmarks.workload import Workload

_OPEN_SHARDS = "import h5py, sys; shards = [h5py.File(name) for name in sys.argv[1:]]\n"
_READ_LABELS = _OPEN_SHARDS + "for shard in shards: shard['labels'][:]"
_READ_MAPS = _OPEN_SHARDS + "for s in shards: s['se'][:], s['hed'][:], s['bdcn'][:]"
_RUN_NETWORK = "import timm, torch; timm.create_model('resnet18')(torch.ones(3, 3, 224, 224))"


def run_benchmark(workload: Workload) -> Iterator[Result]:
    cache, model_path, sketch_paths = workload.cache, workload.model_path, workload.sketch_paths
    commands: dict[str, tuple[list[object], list[object]]] = {
        "--help": (["--help"], ["import click"]),
        "inspect SHARD": (["inspect", cache.shards[0]], [_READ_LABELS, cache.shards[0]]),
        "inspect CACHE": (["inspect", cache.path], [_READ_LABELS, *cache.shards]),
        "verify": (["verify", cache.path], [_READ_MAPS, *cache.shards]),
        "extract, cache up to date": (
            ["extract", workload.extraction_config.source, "--out", cache.path, "--extras=none"],
            [_READ_LABELS, *cache.shards],
        ),
        "predict, one sketch": (["predict", model_path, sketch_paths[0]], [_RUN_NETWORK]),
    }
    for name, (arguments, script) in commands.items():
        yield compare_timings(
            f"edgecache {name}",
            lambda _: run_python("-m", "edgecache", *arguments),  # noqa: B023
            lambda _: run_python("-c", *script),  # noqa: B023
        )
    evaluation_seconds = measure_command_seconds(
        "evaluate", model_path, sketch_paths[0].parents[1], round_count=1
    )
    yield Result(f"edgecache evaluate, {len(sketch_paths)} sketches", evaluation_seconds)


def measure_command_seconds(*arguments: object, round_count: int = 3) -> float:
    return measure_mean_seconds(lambda _: run_python("-m", "edgecache", *arguments), 1, round_count)
