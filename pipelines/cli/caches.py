"""Commands that examine caches: `inspect` and `verify`."""

from pathlib import Path
from typing import Any

import click

from edgecache.pipelines.cli import options
from edgecache.pipelines.cli.output import (
    format_fields,
    format_truncated_table,
    print_json,
    print_paragraphs,
    print_text,
)
from edgecache.pipelines.cli.runs import is_run_or_model, print_run_summary
from edgecache.system.plurals import format_count
from edgecache.system.tables import format_markdown_table

_HASH_PREFIX_LENGTH = 16  # hexadecimal digits


@click.command()
@click.argument("path", metavar="CACHE_OR_RUN", type=options.PATH)
@options.as_json
@click.option("--preview", type=options.PATH, help="Also write a contact sheet to this PNG file.")
def inspect(path: Path, as_json: bool, preview: Path | None) -> None:
    """Summarize a cache, a shard, a run or a model file."""
    if is_run_or_model(path):
        if preview:
            raise click.ClickException(
                f"--preview requires a cache, got the run or model {path}. See its report.html."
            )
        return print_run_summary(path, as_json)
    from edgecache.store import merged
    from edgecache.store.summary import summarize_cache

    cache = merged.open(path)
    if preview:
        from edgecache.pipelines.report.contact_sheet import write_contact_sheet

        write_contact_sheet(cache, preview)
    summary = summarize_cache(cache)
    if as_json:
        print_json(summary)
    else:
        print_paragraphs(*_format_cache_summary(summary))


def _format_cache_summary(summary: dict[str, Any]) -> list[str]:
    """Format the result of `summarize_cache` as paragraphs."""
    splits = ", ".join(f"{count:,} {name}" for name, count in summary["splits"].items())
    fields = {
        "Samples": f"{summary['samples']:,} ({splits})",
        "Classes": f"{len(summary['classes']):,}" if summary["classes"] else "none: no labels",
        "Detectors": ", ".join(summary["detectors"]),
        "Sketches": ", ".join(summary["sketches"]),
    }
    class_table = format_truncated_table(
        ("Class", "Samples"), list(summary["class_counts"].items())
    )
    if "members" in summary:
        return [
            format_fields(fields),
            format_markdown_table(("Cache", "Samples"), summary["members"].items()),
            class_table,
        ]
    sides = {name: "{} to {} px".format(*bounds) for name, bounds in summary["side_ranges"].items()}
    bytes_per_sample = summary["bytes"] / max(summary["samples"], 1)
    fields |= {
        "Extras": ", ".join(name for name in summary["entries"] if name not in summary["values"]),
        "Data set": f"{summary['dataset']}, from {summary['source']}",
        "Sides": f"maps {sides['maps']} in {summary['bits']} bits, photos {sides['photos']}",
        "Shards": f"{summary['shards']:,}, format version {summary['format_version']}",
        "Size": f"{summary['bytes'] / 1e6:,.1f} MB, {bytes_per_sample / 1e3:.0f} KB per sample",
        "Skipped": f"{len(summary['skipped']):,}",
        "Unfinished": summary["unfinished"],
    }
    detector_rows = [
        (
            name,
            summary["entries"][name]["weights_sha256"][:_HASH_PREFIX_LENGTH],
            "{min} to {max}".format(**values),
            "{mean:.1f} ± {std:.1f}".format(**values),
            f"{values['zero_share']:.0%}",
        )
        for name, values in summary["values"].items()
    ]
    return [
        format_fields(fields),
        format_markdown_table(
            ("Detector", "Weights (SHA-256)", "Values", "Mean", "Zeros"), detector_rows
        ),
        class_table,
        format_truncated_table(
            ("Skipped", "Cause"), [tuple(photo.values()) for photo in summary["skipped"]]
        ),
    ]


@click.command()
@click.argument("cache", type=options.PATH)
@click.option("--repair", is_flag=True, help="Rebuild damaged and missing shards from the photos.")
@options.weights
def verify(cache: Path, repair: bool, weights: dict[str, str]) -> None:
    """Verify the checksums of CACHE. List any damaged shards and exit with status 1."""
    from edgecache.pipelines.verify import verify_and_repair

    for cache_path, shard_count, errors in verify_and_repair(cache, repair, weights):
        for path, error in errors.items():
            print_text(f"{path}: {error}")
        if not errors:
            print_text(f"{cache_path} is valid: {format_count(shard_count, 'shard')} checked.")
