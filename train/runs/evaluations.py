"""The latest result of `evaluate` on each set of sketches, kept in a run directory."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edgecache.errors import get_error_reason
from edgecache.system.atomic import write_json
from edgecache.system.hashing import hash_json
from edgecache.train.runs.directory import EVALUATION_FILE_PATTERN, RunDirectory, read_json

log = logging.getLogger(__name__)


def save_evaluation(run: RunDirectory, paths: Sequence[Path], scores: Mapping[str, Any]) -> None:
    """Record `scores` for the sketches at `paths`, unless `run` cannot be written.

    Each set has its own file, so concurrent evaluations need no lock.
    """
    identity = {
        "paths": sorted(str(path.resolve()) for path in paths),
        "stroke_fraction": scores.get("stroke_fraction"),
    }
    record = identity | {key: scores[key] for key in ("sketches", "classes", "learnt_from")}
    record |= {key: scores["multi"][key] for key in ("accuracy", "mean_class_accuracy")}
    file = run.evaluations / EVALUATION_FILE_PATTERN.replace("*", hash_json(identity)[:16])
    try:
        run.evaluations.mkdir(exist_ok=True)
        write_json(file, record | {"time": time.time()})
    except OSError as error:
        log.info("The scores are not recorded in %s: %s", run.path, get_error_reason(error))


def load_evaluations(run: RunDirectory) -> list[dict[str, Any]]:
    """Return the records of `save_evaluation`, the latest first."""
    records = map(read_json, run.evaluations.glob(EVALUATION_FILE_PATTERN))
    return sorted(records, key=lambda record: -record["time"])
