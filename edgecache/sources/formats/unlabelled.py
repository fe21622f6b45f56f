"""The reader of photos without labels, and the check that a source really has none."""

import posixpath
import re
from collections.abc import Sequence

from edgecache.sources.file_types import ARCHIVE_SUFFIXES, COMPRESSED_TAR_SUFFIXES, is_image_path
from edgecache.sources.files import Files
from edgecache.sources.formats.class_directories import is_generic_name
from edgecache.sources.splits import parse_split

UNLABELLED_DATASET = "unlabelled"  # as a data set's name, it selects every image at any depth
UNLABELLED_HINT = f"pass --dataset {UNLABELLED_DATASET}"

# Files that may hold labels, or labelled images, whatever their names.
_DATA_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".parquet", ".arrow", ".feather", ".arff"),
    *(".xlsx", ".xls", ".ods", ".numbers", ".mat", ".npy", ".npz", ".pkl", ".pickle", ".pt"),
    *(".h5", ".hdf5", ".sqlite", ".cls", ".gz", ".7z", ".rar"),
    *ARCHIVE_SUFFIXES,
    *COMPRESSED_TAR_SUFFIXES,
)
# Files that hold labels only if their content refers to the images.
_TEXT_SUFFIXES = ("", ".txt", ".json", ".xml", ".yaml", ".yml", ".lst", ".dat", ".data")
_LABEL_NAME = re.compile(r"label|annot|class|categor|truth|target", re.IGNORECASE)
_MAX_TEXT_BYTES = 1 << 24  # a larger text file is assumed to be data
_MIN_MENTIONED_FRACTION = 0.5  # of the images, by name, for a text file to be a list of them


def is_flat(image_paths: Sequence[str]) -> bool:
    """Return whether all of `image_paths` are in one directory that names no class or split."""
    directories = set(map(posixpath.dirname, image_paths))
    names = [name for directory in directories for name in directory.split("/") if name]
    return len(directories) == 1 and all(is_generic_name(n) and not parse_split(n) for n in names)


def find_possible_labels(files: Files, paths: Sequence[str]) -> str | None:
    """Return a file or directory among `paths` that may label the images, or None.

    It is called when no reader found labels, so such a file is in a form that none of them knows.
    """
    images = list(filter(is_image_path, paths))
    stems = set(map(_get_stem, images))
    others = [path for path in paths if not is_image_path(path)]
    for path in others:
        name = posixpath.basename(path).lower()
        if name.endswith(_DATA_SUFFIXES):
            return path
        is_text = posixpath.splitext(name)[1] in _TEXT_SUFFIXES
        if _get_stem(path) in stems:  # a sidecar file, or the RAW or video form of a photo
            if is_text or _LABEL_NAME.search(name.partition(".")[2]):
                return path
        elif _LABEL_NAME.search(name) or (is_text and _lists_images(files, path, stems, images)):
            return path
    # A cover image may lie beside class directories of files in an unsupported format.
    directories = [d for d in map(posixpath.dirname, others) if not images[0].startswith(d)]
    return directories[0] if len(directories) > len(images) and len(set(directories)) > 1 else None


def _lists_images(files: Files, path: str, stems: set[str], images: Sequence[str]) -> bool:
    """Return whether the text file `path` names most of `images`, or repeats a value for each."""
    if files.get_size_and_version(path)[0] > _MAX_TEXT_BYTES:
        return True
    text = files.read_text(path).lower()
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    if len(set(lines)) < len(lines) and len(lines) - len(images) in (0, 1):  # 1 for a heading
        return True
    words = set(re.findall(r"\w+", text))
    mentioned_count = sum(words.issuperset(re.findall(r"\w+", stem)) for stem in stems)
    return mentioned_count >= _MIN_MENTIONED_FRACTION * len(stems)


def _get_stem(path: str) -> str:
    """Return the lower-case file name without any extension: `a` for `A.jpg.json`."""
    return posixpath.basename(path).partition(".")[0].lower()
