"""Options that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edgecache.detectors import BUILT_IN_DETECTORS
from edgecache.pipelines.extract.names import normalize_name, parse_names

if TYPE_CHECKING:
    from edgecache.train.recipes.recipe import Recipe

PATH = click.Path(path_type=Path)
POSITIVE_INT = click.IntRange(min=1)


def parse_name_list(_context: click.Context, _option: click.Parameter, text: str) -> list[str]:
    if not text.replace(",", " ").strip():
        raise click.BadParameter(f"expected at least one name, got {text!r}")
    return parse_names(text)


def _parse_weights(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    sources = {
        normalize_name(name): file for name, _, file in (pair.partition("=") for pair in pairs)
    }
    if not all(sources.values()):
        raise click.BadParameter(f"expected NAME=FILE or NAME=published, got {' '.join(pairs)!r}")
    return sources


run = click.argument("run", type=PATH)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print only JSON on standard output."
)
device = click.option(
    "--device", help="cuda, cuda:1, mps or cpu.  [default: the fastest available]"
)
dataset = click.option(
    "--dataset",
    help="imagenet, domainnet, sketchy, pacs, tuberlin, im4sketch, unlabelled, or any name.  "
    "[default: the directory's name]",
)
workers = click.option(
    "--workers",
    type=click.IntRange(min=0),
    help="Number of loader processes.  [default: based on the core count]",
)
detectors = click.option(
    "--detectors",
    default=",".join(BUILT_IN_DETECTORS),
    callback=parse_name_list,
    help="Comma-separated built-in detectors, or plug-ins as module:name.",
)
weights = click.option(
    "--weights",
    multiple=True,
    callback=_parse_weights,
    metavar="NAME=FILE|published",
    help="Override the default weights of a detector or an extra.",
)
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Override a recipe setting."
)
seed = click.option("--seed", type=int, help="Equivalent to --set seed=N.")
sketches = click.option(
    "--sketches",
    type=PATH,
    multiple=True,
    help="Class directories, an archive or a list to test on.  [default: the data set's sketches]",
)
part = click.option(
    "--part",
    metavar="I/N",
    help="Process only part I of N, counting from 0.  [default: from torchrun or Slurm]",
)
out_run = click.option("--out", type=PATH, required=True, help="The output run directory.")


def make_recipe_option(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--recipe", default=default, help="A built-in recipe name or a YAML file.")


def load_recipe(name: str, overrides: Sequence[str], seed: int | None = None) -> "Recipe":
    """Load the recipe that the `--recipe`, `--set` and `--seed` options describe."""
    from edgecache.pipelines.overrides import parse_overrides
    from edgecache.train.recipes.recipe import Recipe

    return Recipe.load(name, **parse_overrides(overrides, seed))
