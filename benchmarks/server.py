"""A load test of the HTTP API: `python -m benchmarks.server MODEL...`, with `hey` on the PATH.

Unlike `wrk`, `hey` waits for the requests that are in flight at the end. Dropping them would
penalize batching, since a large model's batch lasts for seconds.
"""

import csv
import json
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

import edgecache
from edgecache.inference.prediction import BATCH_SIZE
from edgecache.pipelines.draw.server import Server
from edgecache.runtime.cores import count_usable_cores
from edgecache.system.tables import format_markdown_table

_CONNECTION_COUNT = 16
# (connections, batch size). The second is the baseline: the same server without batching.
_SCENARIOS = ((1, BATCH_SIZE), (_CONNECTION_COUNT, 1), (_CONNECTION_COUNT, BATCH_SIZE))
_HEADINGS = ("Model", "Connections", "Batch size", "Requests", "Per second", "p50 ms", "p99 ms")
_HOUSE_STROKES = [
    [[150, 620, 620, 150, 150], [350, 350, 650, 650, 350]],
    [[110, 385, 660], [360, 110, 360]],
    [[320, 320, 450, 450], [650, 480, 480, 650]],
]


def _measure_load(url: str, connection_count: int, seconds: float) -> tuple[str, ...]:
    """Return the request count, the requests per second, and the p50 and p99 latency in ms."""
    command = ["hey", "-z", f"{seconds}s", "-c", str(connection_count), "-t", "0", "-o", "csv"]
    command += ["-m", "POST", "-d", json.dumps(_HOUSE_STROKES), f"{url}predict?seen=false"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rows = list(csv.DictReader(output.splitlines()))
    if (statuses := {row["status-code"] for row in rows}) != {"200"}:
        raise click.ClickException(f"expected only status 200, got {sorted(statuses)}")
    starts, latencies = np.array([(row["offset"], row["response-time"]) for row in rows], float).T
    rate = len(rows) / ((starts + latencies).max() - starts.min())
    percentiles = (f"{value:,.0f}" for value in np.percentile(1e3 * latencies, [50, 99]))
    return f"{len(rows):,}", f"{rate:,.1f}", *percentiles


def _measure_model(path: Path, seconds: float, device: str | None) -> Iterator[tuple[str, ...]]:
    classifier = edgecache.load_classifier(path, device)
    name = f"{path.name} ({classifier.card.backbone}, {classifier.card.size} px)"
    for connection_count, batch_size in _SCENARIOS:
        server = Server(edgecache.create_app(classifier, batch_size=batch_size), "127.0.0.1", 0)
        (thread := threading.Thread(target=server.serve_forever)).start()
        try:
            cells = _measure_load(server.url, connection_count, seconds)
        finally:
            server.should_exit = True
            thread.join()
        yield name, str(connection_count), str(batch_size), *cells


@click.command()
@click.argument("models", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seconds", default=4.0, show_default=True, help="The duration of each scenario.")
@click.option("--device", help="[default: the fastest available]")
def main(models: tuple[Path, ...], seconds: float, device: str | None) -> None:
    """Measure `POST /predict` for each of MODELS, runs or exports. Use an idle machine."""
    if not shutil.which("hey"):
        raise click.ClickException("this needs the load generator hey: apt-get install hey")
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # as in the CLI
    rows = [row for model in models for row in _measure_model(model, seconds, device)]
    click.echo(f"{count_usable_cores()} cores, shared with the load generator\n")
    click.echo(format_markdown_table(_HEADINGS, rows))


if __name__ == "__main__":
    main()
