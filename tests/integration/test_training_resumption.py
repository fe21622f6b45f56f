"""Resuming training after a scheduler's signal."""

import json
import os
import signal
from pathlib import Path

import pytest
import safetensors.torch
import torch

from tests.forked_cli import CliProcess, start_torchrun
from tests.support import (
    QUICK_TRAIN_OPTIONS,
    read_shard_bytes,
    run_cli,
    wait_for_success,
    wait_until,
)

# No batch norm and no rounding to bf16, so splitting a batch changes only the order of summation.
DETERMINISTIC_TRAIN_OPTIONS = [
    *QUICK_TRAIN_OPTIONS,
    *(
        f"--set={s}"
        for s in ("backbone=test_vit", "mixed_precision=false", "optimizer=sgd", "batch_size=9")
    ),
    *("--set=rbte.size=32", "--device", "cpu"),
]


def test_training_interrupted_mid_epoch_resumes_on_two_processes(cache, tmp_path):
    arguments = [
        "train",
        cache,
        *DETERMINISTIC_TRAIN_OPTIONS,
        "--set",
        "epochs=8",
        "--stage-to",
        tmp_path / "local",
        "--out",
    ]
    run_cli(*arguments, tmp_path / "single")
    steps = []
    for signal_number in (signal.SIGTERM, signal.SIGUSR1):
        log = tmp_path / "pair/metrics.jsonl"
        epochs = len(log.read_text().splitlines()) if log.exists() else 0
        with CliProcess(*arguments, tmp_path / "pair", "--workers", 1) as process:
            wait_until(lambda: log.exists() and len(log.read_text().splitlines()) > epochs, process)  # noqa: B023
            os.killpg(
                process.pid, signal_number
            )  # as schedulers do: the loader's worker gets it too
            assert "The same command resumes" in process.communicate()[0]
        assert process.returncode == 128 + signal_number
        steps.append(torch.load(tmp_path / "pair/checkpoint.pt")["step"])
    assert 6 <= steps[0] < steps[1] < 48
    wait_for_success(start_torchrun(*arguments, tmp_path / "pair", process_count=2))

    single_process, two_processes = (
        safetensors.torch.load_file(tmp_path / n / "model.safetensors") for n in ("single", "pair")
    )
    for key in ("scribbles.weight", "scribbles.bias"):  # not trained: predicted, perhaps in bf16
        torch.testing.assert_close(
            two_processes.pop(key), single_process.pop(key), atol=0.03, rtol=0.01
        )
    torch.testing.assert_close(two_processes, single_process, atol=1e-4, rtol=1e-3)
    logs = (
        Path(tmp_path, name, "metrics.jsonl").read_text().splitlines()
        for name in ("single", "pair")
    )
    for expected, row in zip(*(map(json.loads, log) for log in logs), strict=True):
        for key in ("loss", "train_accuracy", "val_accuracy"):
            assert row[key] == pytest.approx(expected[key], rel=1e-3)
    (staged,) = (tmp_path / "local").iterdir()
    assert read_shard_bytes(staged) == read_shard_bytes(cache)
