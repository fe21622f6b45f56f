"""The settings of one extraction."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from edgecache.detectors import BUILT_IN_DETECTORS, CANNY
from edgecache.errors import EdgecacheError
from edgecache.pipelines.extract.names import STORED, get_detector_entry_name
from edgecache.pipelines.partition import Partition
from edgecache.store.extras import is_extra
from edgecache.store.header import Header
from edgecache.store.shard import find_shards, read_header

if TYPE_CHECKING:
    from edgecache.runtime.devices import Device

DEFAULT_SIZE = 256
DEFAULT_BITS = 8
_VALID_RANGES = {
    "size": (32, 1024),
    "bits": (1, 8),
    "shard_size": (1, 16384),
    "batch_size": (1, 65536),
}


@dataclass(frozen=True)
class ExtractionConfig:
    """The parsed options of `edgecache extract`.

    `size`, `bits` and `shard_size` default to those of the shards that are already in `out`.
    """

    source: Path
    out: Path
    dataset: str | None = None
    detectors: Sequence[str] = BUILT_IN_DETECTORS
    extras: Sequence[str] = ()
    weights: Mapping[str, str] = field(default_factory=dict)  # by detector or extra
    replaced_detectors: Sequence[str] = ()  # whose stored maps are computed again
    size: int | None = None  # the longer side of the maps, in pixels
    bits: int | None = None
    shard_size: int | None = None
    batch_size: int | None = None
    workers: int | None = None  # the number of processes that decode photos
    device: "Device" = None
    partition: Partition = field(default_factory=Partition)
    prune: bool = False
    damaged_shards: Collection[Path] = ()  # to rebuild from the photos

    def __post_init__(self) -> None:
        for name, (minimum, maximum) in _VALID_RANGES.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and minimum <= value <= maximum):
                raise EdgecacheError(
                    f"{name} must be an integer from {minimum} to {maximum}, got {value!r}"
                )
        for name in self.replaced_detectors:
            if is_extra(name) or name in (CANNY, STORED):
                raise EdgecacheError(f"replace must name detectors with stored maps, got '{name}'")

    @property
    def replaced_entries(self) -> set[str]:
        return set(map(get_detector_entry_name, self.replaced_detectors))

    def format_command(self) -> str:
        """Return the shell command that runs this extraction in a single process."""
        arguments = ["edgecache", "extract", str(self.source), "--out", str(self.out.resolve())]
        arguments += ["--detectors", ",".join(self.detectors) or "none"]
        arguments += ["--extras", ",".join(self.extras) or "none"]
        if self.replaced_detectors:
            arguments += ["--replace", ",".join(self.replaced_detectors)]
        for name in ("dataset", "size", "bits", "shard_size"):
            if value := getattr(self, name):
                arguments += [f"--{name.replace('_', '-')}", str(value)]
        for name, file in self.weights.items():
            arguments += ["--weights", f"{name}={file}"]
        return shlex.join([*arguments, "--prune"] if self.prune else arguments)

    def find_reusable_shards(self) -> dict[int, Path]:
        """Return the shards in `out` by index, except for `damaged_shards`."""
        shards = find_shards(self.out) if self.out.is_dir() else {}
        return {index: shard for index, shard in shards.items() if shard not in self.damaged_shards}

    def read_existing_header(self) -> Header | None:
        """Return the header of the first reusable shard, or None for a new cache."""
        return next(map(read_header, self.find_reusable_shards().values()), None)
