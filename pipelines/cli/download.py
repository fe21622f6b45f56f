"""`edgecache download`."""

from pathlib import Path

import click

import edgecache
from edgecache.pipelines.cli import options
from edgecache.pipelines.cli.output import print_json, print_text
from edgecache.system.plurals import format_count


@click.group()
def download() -> None:
    """Download drawings to train or test on."""


@download.command()
@click.argument("classes", type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The directory for the doodles.")
@click.option("--per-class", type=options.POSITIVE_INT, default=500, help="Doodles for each word.")
@click.option("--url", help="A mirror of the simplified drawings.  [default: Google's bucket]")
@options.as_json
def quickdraw(classes: Path, out: Path, per_class: int, url: str | None, as_json: bool) -> None:
    """Download the first Quick, Draw! doodles of each word in the text file CLASSES.

    Words that Quick, Draw! lacks are named and skipped. Rerun the command to resume.
    """
    counts = edgecache.download_quickdraw(classes, out, per_class=per_class, url=url)
    if as_json:
        print_json(counts)
        return
    word_count = format_count(sum(map(bool, counts.values())), "word")
    print_text(
        f"{out} has {format_count(sum(counts.values()), 'doodle')} of {word_count}. They are from "
        "Google's Quick, Draw! data set, under CC BY 4.0."
    )
