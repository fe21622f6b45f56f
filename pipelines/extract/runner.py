"""One process of an extraction: plan the shards, write them, and finalize the cache."""

import logging
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from edgecache.errors import EdgecacheError
from edgecache.pipelines.extract.config import DEFAULT_BITS, DEFAULT_SIZE, ExtractionConfig
from edgecache.pipelines.extract.finalize import finalize_cache
from edgecache.pipelines.extract.generators import EntryGenerators, requires_pretrained_model
from edgecache.pipelines.extract.plan import Plan, ShardTask, choose_shard_size, make_plan
from edgecache.sources.loading import infer_dataset_name, load_photos_to_extract
from edgecache.sources.photo_set import PhotoSet
from edgecache.store.header import Header
from edgecache.store.index import UNFINISHED_NAME, read_saved_index
from edgecache.store.merged import is_merged
from edgecache.store.shard import find_shards
from edgecache.system.atomic import write_bytes
from edgecache.system.locking import lock_directory
from edgecache.system.progress import console, open_progress_bar

log = logging.getLogger(__name__)


def run_extraction(config: ExtractionConfig, photo_set: PhotoSet | None = None) -> None:
    """Write the shards of `config.partition`. `photo_set` defaults to `load_source(config)`."""
    if is_merged(config.out):
        raise EdgecacheError(f"{config.out} is a merge of other caches. Choose another --out.")
    photo_set = photo_set or load_source(config)
    existing_header = config.read_existing_header()
    generators = EntryGenerators(
        config.detectors,
        config.extras,
        config.weights,
        config.device,
        photo_set.are_edge_images,
        existing_header.entries if existing_header else {},
    )
    with lock_directory(config.out, config.partition.index):
        requested_header = _build_requested_header(config, photo_set, generators)
        shards = config.find_reusable_shards()
        plan = make_plan(
            photo_set, config.out, requested_header, shards, config.prune, config.replaced_entries
        )
        if plan.tasks:
            _run_tasks(config, photo_set, plan, generators)
        # Each process checks after writing its last shard, so the last one to finish sees them all.
        if all(task.is_done() for task in plan.tasks.values()):
            finalize_cache(config.out, photo_set)
    if omitted := generators.omitted_extras:
        log.warning("Without %s, train with --recipe edges-only.", " and ".join(omitted))


def load_source(config: ExtractionConfig) -> PhotoSet:
    """List the photos, keeping the cache's data set name unless it was inferred from a path."""
    name, index = config.dataset, read_saved_index(config.out)
    if name is None and index:
        is_inferred = index.header.dataset == infer_dataset_name(Path(index.header.source))
        name = None if is_inferred else index.header.dataset
    return load_photos_to_extract(config.source, name)


def _build_requested_header(
    config: ExtractionConfig, photo_set: PhotoSet, generators: EntryGenerators
) -> Header:
    """Combine `config` with the settings of the existing shards, or else with the defaults."""
    if existing := config.read_existing_header():
        size, bits, shard_size = existing.longer_side, existing.bits, existing.shard_size
    else:
        size, bits, shard_size = (
            DEFAULT_SIZE,
            DEFAULT_BITS,
            choose_shard_size(len(photo_set.photos)),
        )
    size = config.size or size
    return Header(
        dataset=photo_set.name,
        source=photo_set.source,
        has_sketches=photo_set.has_sketches,
        longer_side=size,
        bits=config.bits or bits,
        shard_size=config.shard_size or shard_size,
        shard_count=max(find_shards(config.out), default=-1) + 1,
        entries=generators.describe_entries(size),
    )


def _run_tasks(
    config: ExtractionConfig, photo_set: PhotoSet, plan: Plan, generators: EntryGenerators
) -> None:
    # These modules import torch, which an extraction without tasks does not need.
    from edgecache.pipelines.extract.estimate import check_disk_space
    from edgecache.pipelines.extract.shard_writer import ShardWriter
    from edgecache.pipelines.extract.worker_pool import WorkerPool

    directory, header, partition = config.out, plan.header, config.partition
    # In a new cache, a process without a task repeats another's, so that it has a shard to open.
    if not find_shards(directory) and partition.index >= len(plan.tasks):
        partition = replace(partition, index=partition.index % len(plan.tasks))
    tasks_with_photos = (task for task in plan.tasks.values() if task.paths_to_read)
    entry_names = {name for task in tasks_with_photos for name in plan.get_entries(task)}
    generators.load_models(entry_names, header)
    marker = _make_marker(replace(config, extras=generators.extras), header)
    detector_set = generators.detector_set
    # A TeacherSet imports timm, which takes seconds.
    teachers = generators.teachers if any(map(requires_pretrained_model, entry_names)) else None
    with WorkerPool(detector_set, teachers, header, config.batch_size, config.workers) as pool:
        writer = ShardWriter(photo_set, plan, pool, partial(_require_marker, directory, marker))
        for round_index, tasks in enumerate(partition.iter_rounds(plan.tasks, ShardTask.is_done)):
            if round_index == 0:
                console.print(check_disk_space(photo_set, plan, tasks, directory, pool))
                write_bytes(directory / UNFINISHED_NAME, marker)
            title = f"Extracting on {detector_set.device}"
            photo_count = sum(len(task.paths_to_read) for task in tasks)
            with open_progress_bar(title, photo_count, "photos") as advance:
                writer.write_shards(tasks, advance)


def _make_marker(config: ExtractionConfig, header: Header) -> bytes:
    """Return the content of `UNFINISHED`: the command of `config`, with its defaults resolved."""
    resolved = replace(
        config,
        source=Path(header.source),
        dataset=header.dataset,
        size=header.longer_side,
        bits=header.bits,
        shard_size=header.shard_size,
    )
    return os.fsencode(resolved.format_command() + "\n")


def _require_marker(directory: Path, expected_marker: bytes) -> None:
    """Raise if another extraction has replaced the marker, as it can where locks do not work."""
    try:
        marker = (directory / UNFINISHED_NAME).read_bytes()
    except FileNotFoundError:
        marker = b""
    if marker != expected_marker:
        raise EdgecacheError(f"another extraction has taken over {directory}")
