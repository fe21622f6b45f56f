"""Commands that create caches: `extract` and `merge`."""

from typing import Any

import click

import edgecache
from edgecache.errors import format_truncated_list
from edgecache.pipelines.cli import options
from edgecache.pipelines.cli.output import MAX_LISTED_ITEMS, print_text
from edgecache.system.plurals import format_count


@click.command()
@click.argument("source", type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The cache directory.")
@options.dataset
@click.option(
    "--detectors",
    default="stored",
    callback=options.parse_name_list,
    help="stored: the cache's, or se,hed,bdcn for a new one. A plug-in is module:name.",
)
@click.option(
    "--extras",
    default="stored",
    callback=options.parse_name_list,
    help="stored: the cache's, or auto for a new one. auto: what the default recipe needs. "
    "Or none, rgb, mask, teacher:BACKBONE.",
)
@options.weights
@click.option(
    "--replace",
    default="none",
    callback=options.parse_name_list,
    help="Detectors whose stored maps to compute again, with their current weights or code.",
)
@click.option(
    "--size",
    type=click.IntRange(32, 1024),
    help="Longer side of the edge maps, in pixels.  [default: 256]",
)
@click.option(
    "--shard-size",
    type=click.IntRange(1, 16384),
    help="Photos per shard.  [default: based on the photo count]",
)
@click.option(
    "--batch-size",
    type=options.POSITIVE_INT,
    help="Photos per batch.  [default: based on the device]",
)
@click.option("--bits", type=click.IntRange(1, 8), help="Bits per edge map value.  [default: 8]")
@click.option("--prune", is_flag=True, help="Allow removing photos that are no longer in SOURCE.")
@options.device
@options.workers
@click.option(
    "--jobs",
    type=options.POSITIVE_INT,
    default=1,
    help="Number of processes on this machine, one per GPU.",
)
@options.part
def extract(**settings: Any) -> None:
    """Extract edge maps from the photos in SOURCE into a cache.

    SOURCE is a directory of class directories, of shards or with a label file; a zip or tar of one;
    a list of path,label; or a named data set. A flat directory without labels gives a cache for
    `search`. A rerun extracts only what is missing.
    """
    cache, out = edgecache.extract(**settings), settings["out"]
    if settings["part"] and cache.unfinished:
        print_text(f"Part {settings['part']} is done. {out} is complete once all parts are.")
        return
    skipped = [f"{path} ({reason})" for path, reason in cache.index.skipped]
    photos = format_count(len(cache), "photo" if cache.has_labels else "unlabelled photo")
    if cache.has_labels:
        photos += f" of {format_count(len(cache.classes), 'class')}"
    shards = format_count(len(cache.shards), "shard")
    print_text(f"{out}: {photos} in {shards}, with {', '.join(cache.header.entries)}.")
    if skipped:
        print_text(f"Skipped {len(skipped):,}: {format_truncated_list(skipped, MAX_LISTED_ITEMS)}")


@click.command()
@click.argument("caches", metavar="CACHE...", nargs=-1, required=True, type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The merged cache's directory.")
@click.option("--map", help="im4sketch, or a YAML class map.  [default: merge by name]")
@click.option(
    "--cap",
    type=options.POSITIVE_INT,
    help="Maximum training photos per class.  [default: the map's]",
)
@click.option(
    "--sketches",
    type=options.PATH,
    multiple=True,
    help="An additional test set, such as TU-Berlin.",
)
def merge(**settings: Any) -> None:
    """Merge and rename the classes of caches, without copying edge maps."""
    merged = edgecache.merge(**settings)
    print_text(
        f"{settings['out']}: {format_count(len(merged), 'photo')} of "
        f"{format_count(len(merged.classes), 'class')}, "
        f"from {format_count(len(merged.members), 'cache')}."
    )
