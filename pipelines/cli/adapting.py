"""Commands that train on sketches: `adapt` and `distill`."""

import shlex
from pathlib import Path
from typing import Any

import click

import edgecache
from edgecache.pipelines.cli import options
from edgecache.pipelines.cli.output import print_text
from edgecache.system.plurals import format_count


@click.command()
@options.run
@click.argument("drawings", nargs=-1, type=options.PATH)
@options.out_run
@click.option("--unlabelled", "--unlabeled", is_flag=True, help="Ignore the labels of DRAWINGS.")
@click.option(
    "--photos",
    multiple=True,
    type=options.PATH,
    metavar="SOURCE",
    help="Add or update classes from labelled photos.",
)
@click.option(
    "--add-class", "add_classes", multiple=True, metavar="NAME", help="Add a class by name alone."
)
@click.option(
    "--remove-class", "remove_classes", multiple=True, metavar="NAME", help="Remove a class."
)
@options.device
@options.workers
def adapt(run: Path, drawings: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Adapt RUN's model to DRAWINGS, in any format that `evaluate` reads, or change its classes.

    One drawing per class is sufficient, and new labels become new classes. RUN is not modified.
    """
    _print_model_summary(edgecache.adapt(run, drawings, out=out, **settings), out)


@click.command()
@options.run
@click.argument("drawings", nargs=-1, required=True, type=options.PATH)
@options.out_run
@click.option(
    "--cache",
    type=options.PATH,
    help="Edge maps to train on besides DRAWINGS.  [default: RUN's training cache]",
)
@click.option("--unlabelled", "--unlabeled", is_flag=True, help="Ignore the labels of DRAWINGS.")
@options.make_recipe_option("student")
@options.overrides
@options.seed
@options.device
@options.workers
def distill(
    run: Path,
    drawings: tuple[Path, ...],
    out: Path,
    recipe: str,
    overrides: tuple[str, ...],
    seed: int | None,
    **settings: Any,
) -> None:
    """Train a small, fast model with RUN's classes on DRAWINGS.

    Drawings without a label are labelled by RUN's model. Rerun the command to resume.
    """
    student_recipe = options.load_recipe(recipe, overrides, seed)
    _print_model_summary(
        edgecache.distill(run, drawings, out=out, recipe=student_recipe, **settings), out
    )


def _print_model_summary(classifier: "edgecache.Classifier", out: Path) -> None:
    provenance = "".join(f"It has learnt from {record}.\n" for record in classifier.card.lessons)
    print_text(
        f"{out} has a model of {format_count(len(classifier.classes), 'class')}.\n{provenance}"
        f"Score it on other drawings with: edgecache evaluate {shlex.quote(str(out))} SKETCHES"
    )
