"""Run summaries for `edgecache inspect` and `edgecache compare`. Must not import torch."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edgecache.models.config import find_model, read_config
from edgecache.models.provenance import restore_provenance
from edgecache.system.plurals import format_count
from edgecache.train.recipes.recipe import Recipe
from edgecache.train.runs.directory import RunDirectory, read_json
from edgecache.train.runs.evaluations import load_evaluations


def summarize_run(path: Path) -> dict[str, Any]:
    """Return a JSON-serializable summary of a finished or unfinished run, or of a model file."""
    # A model file gets a nonexistent run directory, so every lookup in it is empty.
    run = RunDirectory(path if path.is_dir() else path / "no run")
    settings = Recipe.load(run.recipe).to_flat_dict() if run.recipe.exists() else {}
    summary: dict[str, Any] = {"path": str(path), "finished": run.model.exists() or not settings}
    if summary["finished"]:
        config = read_config(file := find_model(path))
        provenance = restore_provenance(file, config.lessons)
        summary |= asdict(config) | {"lessons": list(map(str, provenance))}
    epochs = run.load_metrics()
    metadata = read_json(run.data) if run.is_initialized else {}
    return summary | {
        "settings": settings,
        "last_epoch": epochs[-1] if epochs else None,
        "val_accuracy": metadata.get("val_accuracy"),
        "transform": metadata.get("transform"),
        "scores": read_json(run.scores) or None,
        "evaluations": load_evaluations(run),
    }


def format_headline_scores(summary: dict[str, Any]) -> dict[str, str]:
    """Return {description: formatted value} for the main scores in a run's `summary`."""
    scores, epoch, headlines = summary["scores"], summary["last_epoch"] or {}, {}
    name = "Agreement with its teacher" if summary.get("lessons") else "Edges of held-out photos"
    if summary["val_accuracy"] is not None:
        headlines[name] = f"{summary['val_accuracy']:.1f}%"
    elif "val_accuracy" in epoch:
        suffix = ", before weight averaging" if summary["settings"].get("weight_averaging") else ""
        headlines[name + suffix] = f"{epoch['val_accuracy']:.1f}%"
    if scores and "multi" in scores:
        headlines["Sketches"] = (
            f"{scores['sketches']:,} in {format_count(scores['classes'], 'class')}"
        )
        headlines |= {
            f"Sketches, {mode}-scale": f"{scores[mode]['accuracy']:.1f}%"
            for mode in ("multi", "single")
        }
        if "zero_shot" in scores:
            headlines["Sketches, zero-shot"] = f"{scores['zero_shot']['accuracy']:.1f}%"
    return headlines


def format_all_scores(summary: dict[str, Any]) -> dict[str, str]:
    """Return the headline scores, then the latest result of `evaluate` on each set of sketches."""
    scores = format_headline_scores(summary)
    for record in summary["evaluations"]:
        name = "Evaluated on " + ", ".join(map(_shorten_path, record["paths"]))
        if record["stroke_fraction"]:
            name += f", stroke fraction {record['stroke_fraction']:g}"
        scores[name] = f"{record['accuracy']:.1f}% of {record['sketches']:,}"
        if record["learnt_from"]:
            scores[name] += f" (learnt from {record['learnt_from']:,})"
    return scores


def _shorten_path(path: str) -> str:
    return min(path, os.path.relpath(path), key=len)


def compare_runs(paths: Sequence[Path]) -> dict[str, Any]:
    """Return the summaries of the runs at `paths`, and the settings in which they differ."""
    runs = list(map(summarize_run, paths))
    run_settings = [
        {key: run.get(key) for key in ("backbone", "pretraining", "head", "transform")}
        | {"classes": len(run.get("classes", ())) or None}
        | run["settings"]
        for run in runs
    ]
    values = {
        key: [settings.get(key) for settings in run_settings]
        for settings in run_settings
        for key in settings
    }
    return {
        "runs": runs,
        "differences": {key: row for key, row in values.items() if row.count(row[0]) < len(row)},
    }
