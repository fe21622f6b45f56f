"""Sketch search in a synthetic cache of a million photos."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.default_model import write_default_model
from benchmarks.measure import Result, compare_timings, measure_mean_seconds, measure_seconds
from benchmarks.memory import read_memory_megabytes, run_in_subprocess
from benchmarks.synthetic_cache import write_synthetic_entries
from benchmarks.workload import Workload
from edgecache.errors import EdgecacheError
from edgecache.inference.classifier import Classifier
from edgecache.inference.feature_table import FeatureTable
from edgecache.inference.search import DEFAULT_TOP, PhotoIndex
from edgecache.pipelines.extract.names import DEFAULT_EXTRAS
from edgecache.store.header import Entry
from edgecache.store.index import INDEX_NAME
from edgecache.store.reader import Cache
from edgecache.store.shard import compress_chunk
from edgecache.system.progress import console

_PHOTO_COUNT = 1_000_000
_DISTINCT_PHOTO_COUNT = 50_000
_ENTRY, _WIDTH = DEFAULT_EXTRAS[-1], 768
_QUERY_COUNT = 5


def run_benchmark(workload: Workload) -> Iterator[Result]:
    try:
        model = Classifier.load(write_default_model(workload.directory), workload.device)
    except EdgecacheError:
        console.print("Skipping search: the default model's configuration cannot be downloaded.")
        return
    directory = _write_feature_cache(workload.directory / "search")

    seconds, megabytes = run_in_subprocess(_measure_loading, _load_table, directory)
    baseline_seconds, baseline_megabytes = run_in_subprocess(
        _measure_loading, _load_matrix, directory
    )
    yield Result(
        f"load {_PHOTO_COUNT:,} photos for search, against a float32 matrix read by sample: "
        f"peak {megabytes:+,.0f} MB against {baseline_megabytes:+,.0f}",
        seconds,
        baseline_seconds,
    )
    index, matrix = PhotoIndex(model, directory), torch.randn(_PHOTO_COUNT, _WIDTH)
    sketches = workload.sketch_paths[:_QUERY_COUNT]
    embeddings = model.embed(sketches)
    yield compare_timings(
        "rank them for one embedding, against torch.mv and topk on such a matrix",
        lambda i: index.search_embeddings(embeddings[i : i + 1]),
        lambda i: matrix.mv(torch.from_numpy(embeddings[i])).topk(DEFAULT_TOP),
        _QUERY_COUNT,
    )
    yield Result(
        "search them for one sketch file, with the default model",
        measure_mean_seconds(lambda i: index.search(sketches[i]), _QUERY_COUNT),
    )
    (directory / INDEX_NAME).touch()
    yield Result("refresh them after an extraction", measure_seconds(index.refresh))


def _write_feature_cache(directory: Path) -> Path:
    """Write random features, which compress as little as real ones."""
    features = np.random.default_rng(0).standard_normal((_DISTINCT_PHOTO_COUNT, _WIDTH), np.float32)
    shape = [2 * _WIDTH]
    chunks = [compress_chunk(row.view(np.uint8), shape) for row in features.astype("<f2")]
    return write_synthetic_entries(directory, {_ENTRY: Entry("extra", shape)}, chunks, _PHOTO_COUNT)


def _measure_loading(load: Callable[[Path], object], directory: Path) -> tuple[float, float]:
    """Return the seconds that `load` takes, and the megabytes that it adds to the peak."""
    initial_megabytes = read_memory_megabytes()
    seconds = measure_seconds(lambda: load(directory))
    return seconds, read_memory_megabytes("VmHWM") - initial_megabytes


def _load_table(directory: Path) -> FeatureTable:
    return FeatureTable(Cache(directory), _ENTRY)


def _load_matrix(directory: Path) -> torch.Tensor:
    """Return the centered unit features, as a user would compute them with the cache's reader."""
    cache = Cache(directory)
    matrix = torch.empty(len(cache), _WIDTH)
    for index, row in enumerate(matrix.numpy()):
        row[:] = cache.read_teacher_features(index, _ENTRY)
    matrix /= matrix.norm(dim=1, keepdim=True)
    matrix -= matrix.mean(0)
    return matrix.div_(matrix.norm(dim=1, keepdim=True))
