"""The IDs of the sketches that LoRA weights were trained on, in a file beside the weights.

They are not in the weights' file, which may be published without them.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from edgecache.errors import BadImageError
from edgecache.models.provenance import compute_sketch_id
from edgecache.sketches.decoding.input_formats import decode_sketch
from edgecache.system.atomic import write_bytes
from edgecache.train.evaluation.dataset import EvaluationSet

_ID_DTYPE = np.dtype("<u4")  # among 50,000 IDs, one other sketch in 86,000 has a false match
_DECODED_SIZE = 16  # only for an image in a JSON record, whose pixels are not used


def compute_stroke_id(content: bytes) -> int:
    """Hash the points of a JSON sketch, whatever its record's other fields, or else `content`."""
    if content.lstrip().startswith((b"{", b"[")):
        with suppress(BadImageError):
            if isinstance(strokes := decode_sketch(content, _DECODED_SIZE), list) and strokes:
                content = np.concatenate(strokes).astype("<f4").tobytes()
    return compute_sketch_id(content) % (1 << 8 * _ID_DTYPE.itemsize)


def get_id_file(lora_file: Path) -> Path:
    return lora_file.with_suffix(".ids")


def save_sketch_ids(lora_file: Path, sketches: EvaluationSet) -> None:
    """Write the sorted IDs of the readable `sketches`."""
    ids = set()
    for index in range(len(sketches.paths)):
        with suppress(OSError):
            ids.add(compute_stroke_id(sketches.read_bytes(index)))
    write_bytes(get_id_file(lora_file), np.array(sorted(ids), _ID_DTYPE).tobytes())


def load_sketch_ids(lora_files: Iterable[Path]) -> set[int]:
    """Return the IDs of those `lora_files` that have an ID file."""
    files = filter(Path.exists, map(get_id_file, lora_files))
    return {sketch_id for file in files for sketch_id in np.fromfile(file, _ID_DTYPE).tolist()}
