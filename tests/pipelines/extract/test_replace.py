"""`extract --replace` computes one detector's maps again, and keeps everything else."""

import shlex

import numpy as np
import pytest
import torch

import edgecache
from edgecache.pipelines.extract import shard_writer
from tests.support import get_shard_mtimes, run_cli, run_cli_expecting_error

PLUGIN = f"{__name__}:Constant"


class Constant(torch.nn.Module):
    weight_value, scale = 0.2, 1  # the hash covers the weight, and not `scale`

    def __init__(self):
        super().__init__()
        self.register_buffer("weight", torch.tensor(self.weight_value))

    def forward(self, photos):
        return (self.weight * self.scale).expand(photos.shape[:3])


@pytest.fixture
def arguments(synthetic_dataset, cache_copy):
    arguments = ["extract", synthetic_dataset, "--out", cache_copy]
    run_cli(*arguments, "--detectors", PLUGIN)
    return arguments


def read_values(cache_directory):
    cache = edgecache.open(cache_directory)
    stored = {int(cache.edge_map(index, "constant").max()) for index in range(len(cache))}
    assert set(np.flatnonzero(cache.index.histograms["constant"])) == stored
    return stored


def test_interrupted_replacement_resumes(arguments, cache, cache_copy, monkeypatch):
    monkeypatch.setattr(Constant, "weight_value", 0.4)
    assert "--replace constant" in run_cli_expecting_error(*arguments, "--detectors", PLUGIN)
    write_shard = shard_writer.write_shard

    def fail_on_third_shard(path, *others):
        if path.name == "shard_002.h5":
            raise OSError("No space left on device")
        write_shard(path, *others)

    with monkeypatch.context() as patch:
        patch.setattr(shard_writer, "write_shard", fail_on_third_shard)
        run_cli_expecting_error(*arguments, "--detectors", PLUGIN, "--replace", "constant")
    unfinished, mtimes = edgecache.open(cache_copy), get_shard_mtimes(cache_copy)
    assert "constant" not in unfinished.detectors

    run_cli(*shlex.split(unfinished.unfinished.partition("with: edgecache")[2]))
    assert read_values(cache_copy) == {102}
    assert get_shard_mtimes(cache_copy)["shard_001.h5"] == mtimes["shard_001.h5"]
    entries = ["se", "hed", "bdcn", "rgb"]
    hashes = {edgecache.open(path).hash_entries(entries) for path in (cache, cache_copy)}
    assert len(hashes) == 1


def test_plugin_with_an_unchanged_hash_is_replaced(arguments, cache_copy, monkeypatch):
    monkeypatch.setattr(Constant, "scale", 3)
    run_cli(*arguments, "--replace", PLUGIN)
    assert read_values(cache_copy) == {153}
    assert "must name detectors" in run_cli_expecting_error(*arguments, "--replace", "rgb")
