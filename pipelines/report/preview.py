"""A preview image of sketches beside the network inputs rendered from them."""

from pathlib import Path

import numpy as np

from edgecache.inference.prediction import Prediction, Predictor
from edgecache.pipelines.report.grid import Row, require_preview_path, write_grid
from edgecache.sketches.decoding.input_formats import Sketch
from edgecache.sketches.views import Views

MAX_PREVIEW_ROWS = 64
_PURPOSE = "prediction preview"
_CELL_SIZE = 224  # pixels
_MAX_CAPTION_LENGTH = 36  # characters that fit in a cell
_ORIGINAL_VIEW = Views(scales=(), picture="plain")


def render_original(
    classifier: Predictor, sketch: Sketch, views: np.ndarray, file: str | None
) -> np.ndarray:
    """Return `sketch` as it was drawn. A pipe cannot be read twice, so it gives its first view."""
    if isinstance(sketch, str) and sketch == file and not Path(sketch).is_file():
        return classifier.render_inputs(views[:1])[0]
    return _ORIGINAL_VIEW.render(sketch, _CELL_SIZE)[0]


class Preview:
    """A collector of one row per prediction, which `write` saves to `file`."""

    def __init__(self, classifier: Predictor, file: Path) -> None:
        require_preview_path(file, _PURPOSE)
        self.classifier, self.file, self.rows = classifier, file, list[Row]()

    def add_row(self, sketch: Sketch, views: np.ndarray, prediction: Prediction) -> None:
        if len(self.rows) >= MAX_PREVIEW_ROWS:
            return
        inputs = self.classifier.render_inputs(views)
        original = render_original(self.classifier, sketch, views, prediction.file)
        captions = [f"{prediction.label} {prediction.probability:.0%}", *[""] * len(inputs)]
        file_name = Path(prediction.file or "").name[-_MAX_CAPTION_LENGTH:]
        self.rows.append([(file_name, original), *zip(captions, inputs, strict=False)])

    def write(self) -> None:
        if self.rows:
            write_grid(self.file, _PURPOSE, self.rows, _CELL_SIZE)
