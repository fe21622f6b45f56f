"""The benchmark command: `python -m benchmarks`, run in a checkout."""

import importlib
import os
import platform
import tempfile
from pathlib import Path

import click

from edgecache.system.tables import format_markdown_table

_DEFAULT_BENCHMARKS = (
    "extraction",
    "loader",
    "training",
    "prediction",
    "default_model",
    "commands",
)
_BENCHMARKS = (*_DEFAULT_BENCHMARKS, "scale", "evaluation", "search")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_BENCHMARKS))
@click.option(
    "--photos",
    type=click.Path(path_type=Path),
    help="A directory of photos.  [default: synthetic photos]",
)
@click.option(
    "--out", type=click.Path(path_type=Path), help="Also write the table to this Markdown file."
)
@click.option("--device", help="[default: the fastest available]")
def main(names: tuple[str, ...], photos: Path | None, out: Path | None, device: str | None) -> None:
    """Time the benchmarks NAMES and their baselines. Use an idle machine.

    The default is all except the long ones, scale, evaluation and search, which need Linux and 6 GB
    in the temporary directory.
    """
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # as in the CLI; applies to baselines too
    import cv2
    import torch

    from benchmarks.workload import Workload
    from edgecache.runtime.cores import count_usable_cores
    from edgecache.runtime.devices import get_fast_dtype, select_device

    cv2.setNumThreads(0)  # as in the CLI, and in loader workers
    selected_device, rows = select_device(device), []
    with tempfile.TemporaryDirectory() as directory:
        workload = Workload(Path(directory), photos, selected_device)
        for name in (name for name in _BENCHMARKS if name in (names or _DEFAULT_BENCHMARKS)):
            benchmark = importlib.import_module(f"benchmarks.{name}")
            for description, seconds, baseline_seconds in benchmark.run_benchmark(workload):
                baseline_cells = (
                    (f"{1e3 * baseline_seconds:.3f}", f"{baseline_seconds / seconds:.1f}")
                    if baseline_seconds
                    else ("", "")
                )
                rows.append(
                    (description, f"{1 / seconds:,.0f}", f"{1e3 * seconds:.3f}", *baseline_cells)
                )
    hardware = (
        torch.cuda.get_device_name(selected_device)
        if selected_device.type == "cuda"
        else selected_device.type
    )
    report = (
        f"{hardware}, {get_fast_dtype(selected_device)}, "
        f"{count_usable_cores()} {platform.machine()} cores, "
        f"torch {torch.__version__}, {photos or 'synthetic photos'}\n\n"
    ) + format_markdown_table(("What", "Each second", "ms", "Baseline ms", "Times faster"), rows)
    click.echo(report)
    if out:
        out.write_text(report + "\n")


if __name__ == "__main__":
    main()
