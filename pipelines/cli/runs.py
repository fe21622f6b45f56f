"""The `compare` command, and the output of `inspect` for a run."""

from pathlib import Path

import click

from edgecache.errors import format_truncated_list
from edgecache.pipelines.cli import options
from edgecache.pipelines.cli.output import MAX_LISTED_ITEMS, format_fields, print_json, print_text
from edgecache.system.tables import format_markdown_table


def is_run_or_model(path: Path) -> bool:
    """Return True if `path` is a run or a model. Imports nothing, as it also runs for caches."""
    is_model = path.suffix == ".safetensors" or str(path).startswith("hf-hub:")
    return is_model or any((path / name).exists() for name in ("model.safetensors", "data.json"))


def print_run_summary(path: Path, as_json: bool) -> None:
    from edgecache.pipelines.report.summary import format_all_scores, summarize_run

    summary = summarize_run(path)
    if as_json:
        return print_json(summary)
    settings, epoch = summary["settings"], summary["last_epoch"]
    fields = {"Unfinished": "the same command resumes it"}
    if summary["finished"]:
        classes = summary["classes"]
        fields = {
            "Classes": f"{len(classes):,}: {format_truncated_list(classes, MAX_LISTED_ITEMS)}",
            "Backbone": f"{summary['backbone']} at {summary['size']} px",
            "Pretraining": summary["pretraining"],
            "Head": summary["head"],
            "Transform": summary["transform"] or "",
            "Learnt from": "; ".join(summary["lessons"]),
        }
    if epoch and settings:
        fields["Epochs"] = f"{epoch['epoch']} of {settings['epochs']}"
    print_text(format_fields(fields | format_all_scores(summary)))


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=options.PATH)
@options.as_json
def compare(runs: tuple[Path, ...], as_json: bool) -> None:
    """Tabulate the scores of runs and the settings in which they differ."""
    from edgecache.pipelines.report.summary import compare_runs, format_all_scores

    comparison = compare_runs(runs)
    if as_json:
        return print_json(comparison)
    scores = list(map(format_all_scores, comparison["runs"]))
    rows = comparison["differences"] | {
        key: [run_scores.get(key) for run_scores in scores]
        for headlines in scores
        for key in headlines
    }
    cells = [[key, *("" if value is None else value for value in row)] for key, row in rows.items()]
    print_text(format_markdown_table(["", *map(str, runs)], cells))
