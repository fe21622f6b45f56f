"""Parsing the names of detectors and extras, for the Python API and the command line."""

from collections.abc import Sequence

from edgecache.store.extras import MASK, TEACHER, get_teacher_entry_name

STORED = "stored"  # stands for the cache's detectors or extras, or for a new cache's defaults
AUTO = "auto"  # stands for those of DEFAULT_EXTRAS whose weights are available
DEFAULT_EXTRAS = (MASK, f"{TEACHER}timm--ViT-B-16-SigLIP2")  # those that the default recipe needs


def normalize_name(name: str) -> str:
    """Lowercase `name`, unless it contains an import path or a model name, whose case matters."""
    if name.startswith(TEACHER):
        return get_teacher_entry_name(name)
    return name if ":" in name else name.lower()


def parse_names(names: str | Sequence[str]) -> list[str]:
    """Normalize `names`, dropping duplicates and "none". A string is split at commas and spaces."""
    items = names.replace(",", " ").split() if isinstance(names, str) else names
    return [name for name in dict.fromkeys(map(normalize_name, items)) if name != "none"]


def get_detector_entry_name(detector: str) -> str:
    """Return the name of the entry of a built-in detector, or of a plug-in `module:name`."""
    return detector.rpartition(":")[2].lower()
