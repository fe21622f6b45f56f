"""Load the photos or sketches of a source, in the split that the caller requests.

A source is a directory, an archive, a list or a file of records. `dataset` selects the reader of
a named data set, and defaults to the source's name. A missing `source` is downloaded if possible.
"""

from dataclasses import replace
from pathlib import Path

from edgecache.errors import EdgecacheError
from edgecache.sources.classes import find_canonical_spellings
from edgecache.sources.datasets import DATASETS, im4sketch, lsun, mnist
from edgecache.sources.datasets.dataset import MissingPartError
from edgecache.sources.domains import Domain, NoPhotosError, Query
from edgecache.sources.file_types import is_image_path, is_sketch_path
from edgecache.sources.files import Files
from edgecache.sources.formats.class_directories import has_class_directories
from edgecache.sources.formats.directory_tree import read_directory_tree
from edgecache.sources.formats.domain_directories import hide_other_domains
from edgecache.sources.formats.label_files import is_json_lines_list, read_named_list
from edgecache.sources.formats.quickdraw import is_record_file
from edgecache.sources.formats.records import add_records
from edgecache.sources.formats.unlabelled import (
    UNLABELLED_DATASET,
    UNLABELLED_HINT,
    find_possible_labels,
    is_flat,
)
from edgecache.sources.inventory import NO_LABEL, Inventory, Labels, Sample, select_samples
from edgecache.sources.location import infer_dataset_name, normalize_dataset_name, open_source
from edgecache.sources.photo_set import UNLABELLED_CLASS, PhotoSet
from edgecache.sources.pool import SketchPool
from edgecache.sources.sketch_set import SketchSet
from edgecache.sources.splits import RequestedSplit
from edgecache.sources.summary import SourceSummary

__all__ = [
    "SketchPool",
    "SketchSet",
    "infer_dataset_name",
    "load_labelled_images",
    "load_photos",
    "load_photos_to_extract",
    "load_sketch_pool",
    "load_sketches",
    "normalize_dataset_name",
]


def load_photos(source: Path, dataset: str | None = None) -> PhotoSet:
    """Return the training and validation photos of `source`."""
    return _load_training_images(source, dataset, "photo", "photo")


def load_photos_to_extract(source: Path, dataset: str | None = None) -> PhotoSet:
    """Return `load_photos`, or else the photos of a flat directory or archive without labels.

    The data set name `UNLABELLED_DATASET` selects every image at any depth, and ignores any labels.
    """
    name, files, list_path = open_source(source, dataset)
    if name.lower() == UNLABELLED_DATASET:
        if list_path:
            raise EdgecacheError(f"unlabelled photos must be a directory or archive, got {source}")
        return _make_unlabelled_set(Inventory(files), source, name)
    try:
        return load_photos(source, dataset)
    except EdgecacheError as error:
        if list_path or name in DATASETS or isinstance(error, NoPhotosError):
            raise
        hide_other_domains(inventory := Inventory(files), "photo")
        paths = list(files.walk(""))
        if not is_flat(list(filter(is_image_path, paths))):
            raise
        if label_path := find_possible_labels(files, paths):
            raise EdgecacheError(
                f"{error}\n{files.root / label_path} may hold labels in an unsupported form. "
                f"Give a list of path,label; or, to ignore any labels, {UNLABELLED_HINT}."
            ) from None
        return _make_unlabelled_set(inventory, source, name)


def load_labelled_images(source: Path, limit: int | None = None) -> PhotoSet:
    """Return at most `limit` training and validation images per class, for supervised training.

    They are the photos of `source`, or its sketches if it has none or is TU-Berlin. MNIST and LSUN
    are recognized by their files.
    """
    name = infer_dataset_name(source)
    if source.is_dir():
        files = Files(source)
        name = "mnist" if mnist.is_mnist(files) else "lsun" if lsun.is_lsun(files) else name
    try:
        domain: Domain = "sketch" if name == "tuberlin" else "photo"
        images = _load_training_images(source, name, domain, "image")
    except NoPhotosError:
        images = _load_training_images(source, name, "sketch", "image")
    if limit is None:
        return images
    subset = images.subsample(limit)
    excess = [path for path in images.photos if path not in subset.photos]
    summary = images.summary.add_excluded(f"of those, over the limit of {limit} per class", excess)
    return replace(subset, summary=summary)


def load_sketches(source: Path, dataset: str | None = None, *, split: RequestedSplit) -> SketchSet:
    """Return the labelled sketches of `source` in `split`; see `resolve_splits`."""
    name, inventory = _read_labelled_inventory(source, dataset, "sketch")
    selection = select_samples(inventory, split, str(source), "sketch")
    reasons = dict.fromkeys(selection.unlabelled_paths, NO_LABEL)
    for reason, paths in inventory.excluded_paths.items():
        reasons |= {path: reason for path in paths if path in inventory.record_files}
    labels = _normalize_labels(selection.labels)
    return SketchSet(inventory.files, labels, name, reasons, selection.summary, selection.splits)


def load_sketch_pool(source: Path, *, split: RequestedSplit) -> SketchPool:
    """Return the sketches of `source` in `split`, labelled or not. It may be one image file."""
    if source.is_file() and is_sketch_path(source.name):
        inventory = Inventory(Files(source.parent), [Sample(source.name, None)])
    else:
        _, inventory = _read_inventory(source, None, Query("sketch", needs_labels=False))
    return SketchPool(inventory, split, str(source), use_file_names=source.is_dir())


def _load_training_images(source: Path, dataset: str | None, domain: Domain, noun: str) -> PhotoSet:
    name, inventory = _read_labelled_inventory(source, dataset, domain)
    selection = select_samples(inventory, "train", str(source), noun, include_validation=True)
    validation_paths = frozenset(path for path, split in selection.splits.items() if split == "val")
    return PhotoSet(
        inventory.files,
        _normalize_labels(selection.labels),
        validation_paths or None,
        inventory.validation_fraction,
        inventory.has_sketches and domain == "photo",
        inventory.are_edge_images,
        name,
        str(source.resolve()),
        selection.summary,
    )


def _make_unlabelled_set(inventory: Inventory, source: Path, name: str) -> PhotoSet:
    photos = dict.fromkeys(filter(is_image_path, inventory.files.walk("")), UNLABELLED_CLASS)
    if not photos:
        raise EdgecacheError(f"{source} has no photo")
    summary = SourceSummary(
        str(source), "unlabelled photo", {None: len(photos)}, {}, inventory.excluded_paths
    )
    return PhotoSet(
        inventory.files, photos, name=name, source=str(source.resolve()), summary=summary
    )


def _read_labelled_inventory(
    source: Path, dataset: str | None, domain: Domain
) -> tuple[str, Inventory]:
    name, inventory = _read_inventory(source, dataset, Query(domain))
    add_records(inventory, use_file_names=not is_record_file(source.name))
    return name, inventory


def _read_inventory(source: Path, dataset: str | None, query: Query) -> tuple[str, Inventory]:
    """Return the data set's name, and the samples of all its splits."""
    name, files, list_path = open_source(source, dataset)
    is_photo = query.domain == "photo"
    if list_path is None:
        return name, _read_dataset(name, files, query)
    if is_photo and name == "im4sketch":
        return name, im4sketch.read_single_list(files, list_path)
    if not is_photo and is_record_file(list_path) and not is_json_lines_list(files, list_path):
        return name, Inventory(files, record_files=[list_path])
    return name, read_named_list(files, list_path, query)


def _read_dataset(name: str, files: Files, query: Query) -> Inventory:
    """Read `files` as the data set `name`, falling back to the generic reader if that applies."""
    dataset = DATASETS.get(name)
    read = dataset and (dataset.read_photos if query.domain == "photo" else dataset.read_sketches)
    try:
        return read(files) if read else read_directory_tree(files, query)
    except MissingPartError as error:
        # A directory named after a data set may hold ordinary class directories.
        if not query.needs_labels or has_class_directories(files):
            return read_directory_tree(files, query)
        raise EdgecacheError(
            f"{files.root} lacks {name}'s {error}. {DATASETS[name].download_instructions}"
        ) from None


def _normalize_labels(labels: Labels) -> Labels:
    spellings = find_canonical_spellings(labels.values())
    return {path: spellings[name] for path, name in labels.items()}
