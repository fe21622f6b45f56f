"""The `search` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import edgecache
from edgecache.pipelines.cli import options
from edgecache.pipelines.cli.output import print_json, print_text

if TYPE_CHECKING:
    from edgecache.inference.search import SearchResult


@click.command()
@options.run
@click.argument("cache", type=options.PATH)
@click.argument("sketches", metavar="SKETCH...", nargs=-1, required=True)
@click.option("--top", type=options.POSITIVE_INT, default=10, help="Number of photos to print.")
@click.option("--preview", type=options.PATH, help="Save a contact sheet to this PNG file.")
@options.as_json
@options.device
def search(run: Path, as_json: bool, **settings: Any) -> None:
    """Print the photos of CACHE that are nearest to each sketch.

    SKETCH is an image, an SVG, a Quick, Draw! file, or a directory of them. RUN may be an export.
    Exits with status 1 if any sketch is empty or unreadable.
    """
    results = edgecache.search(run, **settings)
    if as_json:
        print_json([result.to_dict() for result in results])
    else:
        print_text("\n".join(map(_format_result, results)))
    if any(result.error for result in results):
        raise click.exceptions.Exit(1)


def _format_result(result: "SearchResult") -> str:
    lines = [f"{result.file or 'the sketch'}: {result.error or ''}".rstrip()]
    for match in result.matches:
        lines.append(
            f"  {match.score:5.2f}  {match.path}" + (f"  ({match.label})" if match.label else "")
        )
    return "\n".join(lines)
