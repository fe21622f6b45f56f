"""The files that hold a student's training sketches and their target logits."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from edgecache.inference.classifier import Classifier
from edgecache.sketches.decoding.input_formats import Sketch
from edgecache.sketches.views import prepare_sketch
from edgecache.system.atomic import atomic_write

NO_LABEL = -1
_BITMAP_SIZE = 128  # pixels: the height and width at which strokes are stored
_LOGITS_BATCH_SIZE = 4096
# Multiplies the teacher's logits. With sharper targets, the student averages out its errors.
_TEACHER_LOGIT_SCALE = 1.5
_MIN_LABEL_SMOOTHING = 1e-6  # keeps a label's logit finite


def pack_strokes(sketch: Sketch) -> bytes:
    """Return the centre lines of `sketch`, scaled to fill a square bitmap, at one bit per pixel."""
    return np.packbits(prepare_sketch(sketch, _BITMAP_SIZE, 1.0)).tobytes()


def unpack_strokes(strokes: bytes) -> np.ndarray:
    """Return the (2, count) x and y coordinates, in [0, 1), of the pixels of `pack_strokes`."""
    offsets = np.flatnonzero(np.unpackbits(np.frombuffer(strokes, np.uint8)).view(bool))
    rows, columns = np.divmod(offsets, _BITMAP_SIZE)
    return np.stack([columns, rows]) / _BITMAP_SIZE


def compute_label_logit(smoothing: float, class_count: int) -> float:
    """Return the logit that, with 0 for the other classes, is a label with `smoothing`."""
    return float(np.log1p(class_count * (1 / max(smoothing, _MIN_LABEL_SMOOTHING) - 1)))


class SketchStore:
    """An append-only file with one fixed-size record per sketch: its index in the input, its ID,
    its label and its packed strokes. A sketch with `NO_LABEL` also has the teacher's float16 latent
    features of `latent_width`."""

    def __init__(self, file: Path, latent_width: int) -> None:
        self.file = file
        self._record_dtype = np.dtype(
            [
                ("input_index", "<i8"),
                ("id", "<i8"),
                ("label", "<i8"),
                ("strokes", f"V{_BITMAP_SIZE**2 // 8}"),
                ("latent", "<f2", latent_width),
            ]
        )

    def __len__(self) -> int:
        return self.file.stat().st_size // self._record_dtype.itemsize if self.file.exists() else 0

    def map_records(self) -> np.ndarray:
        """Memory-map the complete records, read-only."""
        if not len(self):  # an empty file cannot be mapped
            return np.empty(0, self._record_dtype)
        return np.memmap(self.file, self._record_dtype, "r", shape=len(self))

    def find_next_input_index(self, is_labelled: bool) -> int:
        """Return the input index that follows the last labelled, or unlabelled, record."""
        records = self.map_records()
        indices = records["input_index"][(records["label"] != NO_LABEL) == is_labelled]
        return int(indices.max(initial=-1)) + 1

    def read_latent(self, indices: np.ndarray) -> Tensor:
        """Return float32 (records, 1, latent_width): each record has one view."""
        return torch.tensor(self.map_records()["latent"][indices]).float()[:, None]

    def append(self, records: Iterable[tuple[int, int, int, bytes, np.ndarray | float]]) -> None:
        complete_byte_count = len(self) * self._record_dtype.itemsize
        with self.file.open("ab") as stream:
            stream.truncate(complete_byte_count)  # a killed process may have left a partial record
            stream.write(np.array(list(records), self._record_dtype).tobytes())

    def write_target_logits(
        self, teacher: Classifier, label_smoothing: float, file: Path
    ) -> np.ndarray:
        """Write float16 logits (records, classes) to the .npy `file`: a record's smoothed label if
        it has one, else the teacher's prediction, or zeros for a scribble.

        Returns the number of sketches of each class.
        """
        class_count, labels = len(teacher.classes), self.map_records()["label"]
        class_counts = np.zeros(class_count, int)
        label_logit = compute_label_logit(label_smoothing, class_count)
        with atomic_write(file) as stream:
            header = {"descr": "<f2", "fortran_order": False, "shape": (len(self), class_count)}
            np.lib.format.write_array_header_1_0(stream, header)
            for start in range(0, len(self), _LOGITS_BATCH_SIZE):
                batch_labels = labels[start : start + _LOGITS_BATCH_SIZE]
                logits = label_logit * (batch_labels[:, None] == np.arange(class_count))
                if len(rows := np.flatnonzero(batch_labels == NO_LABEL)):
                    outputs = teacher.classify_latent(self.read_latent(start + rows))
                    is_sketch = outputs.scribbles.max(1, keepdims=True) < 0
                    logits[rows] = _TEACHER_LOGIT_SCALE * outputs.logits * is_sketch
                stream.write(logits.astype("<f2").tobytes())
                class_counts += np.bincount(logits[logits.any(1)].argmax(1), minlength=class_count)
        return class_counts
