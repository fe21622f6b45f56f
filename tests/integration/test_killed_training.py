import json
import signal
import time
from functools import partial

import numpy as np

from tests.forked_cli import CliProcess
from tests.support import (
    QUICK_TRAIN_OPTIONS,
    run_cli,
    wait_until,
)


def read_model_bytes(run_directory):
    return (run_directory / "model.safetensors").read_bytes()


def read_metrics(run_directory):
    return [json.loads(line) for line in (run_directory / "metrics.jsonl").read_text().splitlines()]


def has_more_epochs(run_directory, epoch_count):
    return (run_directory / "metrics.jsonl").exists() and len(
        read_metrics(run_directory)
    ) > epoch_count


def test_killed_run_resumes_to_same_model(cache, tmp_path):
    arguments = [
        "train",
        cache,
        *QUICK_TRAIN_OPTIONS,
        "--set=epochs=14",
        "--set=backbone=test_resnet",
        "--set=head=gucnet",
        "--set=rbte.size=32",
        "--device=cpu",
        "--out",
    ]
    metrics_file = tmp_path / "interrupted/metrics.jsonl"
    for delay in np.random.default_rng(0).uniform(0, 0.05, 2):
        epochs = len(read_metrics(metrics_file.parent)) if metrics_file.exists() else 0
        with CliProcess(*arguments, metrics_file.parent) as process:
            wait_until(partial(has_more_epochs, metrics_file.parent, epochs), process)
            time.sleep(delay)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert len(read_metrics(metrics_file.parent)) < 14
    assert "Resuming after step" in run_cli(*arguments, tmp_path / "interrupted").output
    run_cli(*arguments, tmp_path / "uninterrupted")
    assert read_model_bytes(tmp_path / "interrupted") == read_model_bytes(
        tmp_path / "uninterrupted"
    )
    assert [row["epoch"] for row in read_metrics(tmp_path / "interrupted")] == list(range(1, 15))
