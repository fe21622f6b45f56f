"""Commands that train classifiers: `train` and `lr-find`."""

import os
from pathlib import Path
from typing import Any

import click

import edgecache
from edgecache.pipelines.cli import options
from edgecache.pipelines.cli.output import format_predict_hint, print_json, print_scores, print_text
from edgecache.system.tables import format_markdown_table

_caches = click.argument("caches", metavar="CACHE...", nargs=-1, required=True, type=options.PATH)
_recipe = options.make_recipe_option("default")


@click.command()
@_caches
@options.out_run
@_recipe
@options.overrides
@options.seed
@options.sketches
@click.option(
    "--score-every",
    type=click.IntRange(0),
    metavar="N",
    help="Also score the sketches every N epochs, for the metrics and TensorBoard.",
)
@click.option("--stage-to", type=options.PATH, help="Copy the cache to this local directory first.")
@options.device
@options.workers
def train(
    caches: tuple[Path, ...],
    out: Path,
    recipe: str,
    overrides: tuple[str, ...],
    seed: int | None,
    **settings: Any,
) -> None:
    """Train a classifier on one CACHE or several, then score it on sketches.

    Rerun the command to resume. Under torchrun it is data-parallel.
    """
    from edgecache.pipelines.report.summary import format_headline_scores, summarize_run
    from edgecache.train.runs.directory import RunDirectory, read_json

    edgecache.fit(caches, out, recipe=options.load_recipe(recipe, overrides, seed), **settings)
    if os.environ.get("RANK", "0") != "0" and os.environ.get("WORLD_SIZE", "1") != "1":
        return  # under torchrun, only rank 0 prints
    run = RunDirectory(out)
    if scores := read_json(run.scores):
        print_scores(scores)
    else:
        print_text("There are no sketches to test on.")
        for name, score in format_headline_scores(summarize_run(out)).items():
            print_text(f"{name}: {score}. Accuracy on drawings will differ, and may be far lower.")
    print_text(f"The run's report is {run.report}\n{format_predict_hint(out)}")


@click.command("lr-find")
@_caches
@_recipe
@options.overrides
@options.seed
@click.option("--plot", type=options.PATH, default="lr-find.png", help="The PNG file to write.")
@click.option(
    "--highest",
    type=click.FloatRange(1e-9, 100),
    help="The first learning rate.  [default: 0.01; for SGD, 1]",
)
@click.option(
    "--rates",
    type=click.IntRange(2, 40),
    default=9,
    help="Number of learning rates, two per decade.",
)
@click.option("--steps", type=click.IntRange(2), default=50, help="Training steps at each rate.")
@click.option("--restart", is_flag=True, help="Restart from the initial weights for each rate.")
@options.as_json
@options.device
@options.workers
def lr_find(
    caches: tuple[Path, ...],
    recipe: str,
    overrides: tuple[str, ...],
    seed: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Suggest a learning rate with the rBTE paper's range test.

    Trains at decreasing learning rates, and selects the one with the largest gain in training
    accuracy.
    """
    from edgecache.pipelines.fit.find_learning_rate import find_learning_rate

    loaded_recipe = options.load_recipe(recipe, overrides, seed)
    suggested, trials = find_learning_rate(caches, recipe=loaded_recipe, **settings)
    if as_json:
        print_json({"suggested": suggested, "trials": [trial._asdict() for trial in trials]})
        return
    rows = [(f"{trial.rate:g}", f"{trial.accuracy:.1f}%", f"{trial.gain:+.1f}") for trial in trials]
    print_text(format_markdown_table(("Learning rate", "Training accuracy", "Gain"), rows))
    print_text(f"Suggested: --set learning_rate={suggested:g}\nThe plot is {settings['plot']}")
