"""`edgecache extract`: create a cache, or update it to match its source."""

import dataclasses
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgecache.detectors import BUILT_IN_DETECTORS
from edgecache.pipelines.extract.config import ExtractionConfig
from edgecache.pipelines.extract.names import (
    AUTO,
    STORED,
    get_detector_entry_name,
    normalize_name,
    parse_names,
)
from edgecache.pipelines.extract.runner import load_source, run_extraction
from edgecache.pipelines.partition import Partition
from edgecache.pipelines.summaries import print_summaries
from edgecache.sources.formats.unlabelled import UNLABELLED_HINT
from edgecache.sources.inventory import NO_LABEL
from edgecache.sources.photo_set import PhotoSet
from edgecache.store.extras import is_extra
from edgecache.store.index import INDEX_NAME, UNFINISHED_NAME, read_saved_index
from edgecache.store.merged import is_cache
from edgecache.store.reader import Cache
from edgecache.system.outputs import require_absent, require_replaceable
from edgecache.system.paths import StrPath, as_path, translate_os_errors

if TYPE_CHECKING:
    from edgecache.runtime.devices import Device

log = logging.getLogger(__name__)


@translate_os_errors()
def extract(
    source: StrPath,
    out: StrPath,
    *,
    dataset: str | None = None,
    detectors: str | Sequence[str] = STORED,
    extras: str | Sequence[str] | None = STORED,
    weights: Mapping[str, StrPath] | None = None,
    replace: str | Sequence[str] = (),
    size: int | None = None,
    bits: int | None = None,
    shard_size: int | None = None,
    batch_size: int | None = None,
    prune: bool = False,
    device: "Device" = None,
    workers: int | None = None,
    jobs: int = 1,
    part: str | None = None,
) -> Cache:
    """Compute soft edge maps of the photos in `source`, and store them in the cache `out`.

    If `out` exists, only what is missing or outdated is computed. The keywords are the options of
    `edgecache extract`. `detectors` and `extras` default to those that `out` has; for a new cache,
    to the built-in detectors and "auto". `replace` names detectors whose stored maps are computed
    again. With `part`, the returned cache is `unfinished` until all parts are done.
    """
    config = ExtractionConfig(
        source=as_path(source),
        out=as_path(out),
        dataset=dataset,
        detectors=parse_names(detectors),
        extras=parse_names(extras or ()),
        weights={normalize_name(name): os.fspath(file) for name, file in (weights or {}).items()},
        replaced_detectors=parse_names(replace),
        size=size,
        bits=bits,
        shard_size=shard_size,
        batch_size=batch_size,
        workers=workers,
        device=device,
        partition=Partition.resolve(part),
        prune=prune,
    )
    _require_writable(config.out)
    config = _resolve_stored_names(config)
    photo_set = load_source(config)  # before `jobs` start, to download and report errors only once
    print_summaries(photo_set)
    _warn_of_missing_labels(photo_set)
    if jobs > 1:
        from joblib import Parallel, delayed

        Parallel(jobs)(delayed(_run_subprocess)(config, Partition(i, jobs)) for i in range(jobs))
    else:
        run_extraction(config, photo_set)
    return Cache(config.out)


def _warn_of_missing_labels(photo_set: PhotoSet) -> None:
    if not photo_set.has_labels:
        log.warning(
            "No labels were read: they come from class directories or a list, never from file "
            "names. This cache can be searched, but not trained on."
        )
    elif len(photo_set.summary.excluded_paths.get(NO_LABEL, ())) > len(photo_set.photos):
        log.warning("Most photos have no label. To search them all, %s.", UNLABELLED_HINT)


def _require_writable(output_directory: Path) -> None:
    """Raise if the index or the marker would overwrite a user's file.

    In a directory with shards, both names belong to the cache even if the files are damaged.
    """
    if not is_cache(output_directory):
        if not read_saved_index(output_directory):
            require_absent([output_directory / INDEX_NAME], "cache's index")
        require_replaceable(
            output_directory / UNFINISHED_NAME, "extraction's marker", rb"\Aedgecache extract "
        )


def _resolve_stored_names(config: ExtractionConfig) -> ExtractionConfig:
    """Expand `STORED`. Plug-in detectors are omitted, since a cache must not choose code to run."""
    detectors, extras = list(BUILT_IN_DETECTORS), [AUTO]
    if header := config.read_existing_header():
        detectors = [name for name in header.detectors if name in BUILT_IN_DETECTORS]
        extras = list(filter(is_extra, dict.fromkeys([*header.entries, *config.weights])))

    def expand_names(names: Sequence[str], stored_names: list[str]) -> list[str]:
        groups = (stored_names if name == STORED else [name] for name in names)
        return list(dict.fromkeys(name for group in groups for name in group))

    detectors = expand_names(config.detectors, detectors)
    entry_names = set(map(get_detector_entry_name, detectors))
    detectors += [n for n in config.replaced_detectors if n not in (*detectors, *entry_names)]
    return dataclasses.replace(
        config,
        detectors=detectors,
        extras=expand_names(config.extras, extras),
    )


def _run_subprocess(config: ExtractionConfig, local_partition: Partition) -> None:
    """Run in one of several local processes, which are assigned to the GPUs round-robin."""
    os.environ["LOCAL_RANK"] = str(local_partition.index)
    os.environ["LOCAL_WORLD_SIZE"] = str(local_partition.count)
    run_extraction(
        dataclasses.replace(config, partition=config.partition.subdivide(local_partition))
    )
