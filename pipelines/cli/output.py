"""Formatting results and printing them on standard output."""

import json
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from edgecache.errors import format_truncated_list
from edgecache.system.plurals import format_count
from edgecache.system.tables import format_markdown_table

MAX_LISTED_ITEMS = 20  # of a long table or list; --json has them all
_MAX_LISTED_EMPTY_FILES = 3
_MODES = ("single", "multi")
_METRICS = ("accuracy", "mean_class_accuracy")


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_text(text: str) -> None:
    """Print `text` with control characters escaped, since file and class names may contain them."""
    click.echo("".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text))


def print_paragraphs(*paragraphs: str) -> None:
    """Print the non-empty `paragraphs`, separated by blank lines."""
    print_text("\n\n".join(filter(None, paragraphs)))


def format_fields(fields: dict[str, Any]) -> str:
    """Format names and values as two aligned columns, omitting empty values."""
    width = 2 + max(map(len, fields))
    return "\n".join(f"{name:<{width}}{value}" for name, value in fields.items() if value)


def format_truncated_table(header: Sequence[str], rows: list[tuple[Any, ...]]) -> str:
    """Format the first `MAX_LISTED_ITEMS` of `rows` as Markdown. Return "" if there are none."""
    omitted_count = len(rows) - MAX_LISTED_ITEMS
    footer = f"\nand {omitted_count:,} more: see --json" if omitted_count > 0 else ""
    return format_markdown_table(header, rows[:MAX_LISTED_ITEMS]) + footer if rows else ""


def format_predict_hint(run: Path) -> str:
    return f"Classify a drawing with: edgecache predict {shlex.quote(str(run))} drawing.png"


def print_scores(scores: dict[str, Any]) -> None:
    """Print the result of `edgecache.evaluate` as tables."""
    class_accuracies = sorted(scores.get("per_class", {}).items(), key=lambda item: item[1])
    reasons = Counter(sketch["cause"] for sketch in scores.get("left_out", ()))
    paragraphs = [
        format_truncated_table(
            ("Class, worst first", "Accuracy"),
            [(name, f"{accuracy:.1f}%") for name, accuracy in class_accuracies],
        ),
        format_truncated_table(("Left out of the score, because", "Files"), reasons.most_common()),
    ]
    if empty_files := scores.get("empty"):
        names = format_truncated_list(empty_files, _MAX_LISTED_EMPTY_FILES)
        paragraphs.append(f"No ink was found in {names}: counted as incorrect.")
    paragraphs.append(_format_accuracy_table(scores))
    if "known" in scores:
        paragraphs.append(_format_known(**scores["known"]))
    if "calibration_error" in scores:
        paragraphs.append(f"Calibration error: {scores['calibration_error']:.1f} points.")
    if retrieval := scores.get("retrieval"):
        paragraphs.append(_format_retrieval_table(retrieval))
    if pretraining := scores.get("pretraining"):
        paragraphs.append(f"The backbone's pretraining: {pretraining}.")
    print_paragraphs(*paragraphs)


def _format_retrieval_table(scores: dict[str, Any]) -> str:
    counts = format_count(scores["sketches"], "sketch"), format_count(scores["photos"], "photo")
    rows = [
        (name, f"{values['mean_average_precision']:.1f}%", f"{values['precision_at_10']:.1f}%")
        for name, values in (("search", scores), ("the plain backbone", scores["baseline"]))
        if values
    ]
    return format_markdown_table((", ".join(counts), "mAP", "Precision at 10"), rows)


def _format_known(fraction: float, accuracy: float | None) -> str:
    detail = "" if accuracy is None else f", with an accuracy of {accuracy:.1f}%"
    return f"Called known: {fraction:.1f}% of the sketches{detail}."


def _format_accuracy_table(scores: dict[str, Any]) -> str:
    """Format the overall accuracies, and those of each source if there are several.

    A column for the argmax over only the tested classes is added if it changes any score.
    """
    scores_by_source = {"": scores} | (scores["sources"] if len(scores["sources"]) > 1 else {})
    has_subset_column = any(
        not source_scores["subset"][mode].items() <= source_scores[mode].items()
        for source_scores in scores_by_source.values()
        for mode in _MODES
    )
    counts = format_count(scores["sketches"], "sketch"), format_count(scores["classes"], "class")
    header = [", ".join(counts), "Accuracy", "Mean-class accuracy"]
    if has_subset_column:
        header.append("The same among its classes")
    rows = []
    for source, source_scores in scores_by_source.items():
        for mode in _MODES:
            values = [source_scores[mode][metric] for metric in _METRICS]
            if has_subset_column:
                values.append(source_scores["subset"][mode]["mean_class_accuracy"])
            rows.append([f"{source} {mode}-scale".strip(), *(f"{value:.1f}%" for value in values)])
    if baseline := scores.get("zero_shot"):
        cells = [f"{baseline[metric]:.1f}%" for metric in _METRICS]
        gain = scores["multi"]["accuracy"] - baseline["accuracy"]
        rows += [
            ["zero-shot, from the names alone", *cells],
            ["what training added", f"{gain:+.1f}"],
        ]
    return format_markdown_table(header, [row + [""] * (len(header) - len(row)) for row in rows])
