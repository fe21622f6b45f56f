"""Resolution of a source's path to a data set name and a file tree, downloaded if necessary."""

from pathlib import Path
from typing import NamedTuple

from edgecache.errors import EdgecacheError
from edgecache.sources.datasets import DATASETS
from edgecache.sources.file_types import ARCHIVE_SUFFIXES, COMPRESSED_TAR_SUFFIXES
from edgecache.sources.files import Files
from edgecache.sources.unpack import extract_archive
from edgecache.system.locking import LOCK_NAME, lock_directory

_UNSUPPORTED_SUFFIXES = (".7z", ".rar", ".gz", ".xlsx", ".xls", ".ods")


class OpenedSource(NamedTuple):
    dataset_name: str
    files: Files
    list_path: str | None = None  # in `files`, if the source is a list or a record file


def normalize_dataset_name(name: str) -> str:
    """Return the key in `DATASETS` for a spelling such as `TU-Berlin`; any other name unchanged."""
    key = name.lower().replace("-", "").replace("_", "")
    return key if key in DATASETS else name


def infer_dataset_name(source: Path) -> str:
    """Return the normalized name of the directory or file `source`, without extensions."""
    name = source.name.split(".")[0] if source.is_file() else source.resolve().name
    return normalize_dataset_name(name)


def open_source(source: Path, dataset: str | None) -> OpenedSource:
    """Open `source`, after downloading `dataset` into it if it is missing or empty."""
    if not (source.is_file() or _has_entries(source)):
        _download_dataset(source, normalize_dataset_name(dataset or ""))
    name = normalize_dataset_name(dataset) if dataset else infer_dataset_name(source)
    source = source.absolute() if source.is_file() else source.resolve()
    file_name = source.name.lower()
    if source.is_dir() or file_name.endswith(ARCHIVE_SUFFIXES):
        return OpenedSource(name, Files(source))
    if file_name.endswith(COMPRESSED_TAR_SUFFIXES):
        return OpenedSource(name, Files(extract_archive(source)))
    if file_name.endswith(_UNSUPPORTED_SUFFIXES):
        raise EdgecacheError(f"{source} must first be unpacked, or saved as CSV")
    if file_name.endswith(".parquet") and file_name != "metadata.parquet":
        raise EdgecacheError(
            f"source must be the directory of the Parquet shards, got the file {source}"
        )
    return OpenedSource(name, Files(source.parent), source.name)


def get_source_root(source: Path) -> Path:
    """Return the base of the sample paths in `source`: itself, or the directory of a list."""
    is_archive = source.name.lower().endswith((*ARCHIVE_SUFFIXES, *COMPRESSED_TAR_SUFFIXES))
    return source.parent if source.is_file() and not is_archive else source


def _has_entries(directory: Path) -> bool:
    return directory.is_dir() and any(directory.iterdir())


def _download_dataset(directory: Path, name: str) -> None:
    """Download the data set `name` into `directory`, or raise an error with instructions."""
    reason = f"{directory} is empty" if directory.exists() else f"{directory} does not exist"
    if name not in DATASETS:
        raise EdgecacheError(reason)
    download, instructions = DATASETS[name].download, DATASETS[name].download_instructions
    if not download:
        raise EdgecacheError(
            f"{reason}, and {name} cannot be downloaded automatically. {instructions}"
        )
    # Stage under another name, so that an incomplete download is never read as the data set.
    staging_directory = directory.absolute().with_name(f"{directory.absolute().name}.download")
    with lock_directory(staging_directory, wait=True):
        if _has_entries(directory):  # another process completed the download during the wait
            return
        try:
            download(staging_directory)
        except EdgecacheError as error:
            raise EdgecacheError(f"{error} To fill {directory} manually: {instructions}") from None
        staging_directory.replace(directory)
    # A lock file marks a job's output, which `Files.walk` skips.
    for lock_file in directory.glob(f"{LOCK_NAME}*"):
        lock_file.unlink(missing_ok=True)
