"""A run directory: its recipe, identity, metrics, checkpoint and model."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edgecache.errors import EdgecacheError
from edgecache.models.config import LORA_FILE_NAME, MODEL_FILE_NAME
from edgecache.models.provenance import PROVENANCE_FILE_NAME
from edgecache.system.atomic import remove_partial_files, write_bytes, write_json
from edgecache.system.locking import OUTPUT_EXISTS_HINT, lock_directory
from edgecache.system.outputs import require_absent, require_replaceable
from edgecache.train.recipes.files import read_settings
from edgecache.train.recipes.recipe import Recipe
from edgecache.train.runs.tensorboard import EVENT_FILE_PATTERN, write_event_file

# Patterns that identify a file as written by edgecache, and therefore safe to replace.
_REPORT_SIGNATURE = rb": edgecache report</title>"
_SCORES_SIGNATURE = rb'\A\{\s+"(sketches|accuracy)": '
_POOL_PATTERN = "drawings-*.scratch"
EVALUATION_FILE_PATTERN = "edgecache-*.json"


class RunConflictError(EdgecacheError):
    """The directory holds a run with another recipe or other inputs."""


class RunDirectory:
    """The paths of a run's files, and the checks that keep one run from overwriting another."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe = path / "recipe.yaml"
        self.data = path / "data.json"  # the location and hashes of the run's inputs
        self.metrics = path / "metrics.jsonl"
        self.checkpoint = path / "checkpoint.pt"
        self.model = path / MODEL_FILE_NAME
        self.lora = path / LORA_FILE_NAME  # the result of `pretrain`, instead of a model
        self.provenance = path / PROVENANCE_FILE_NAME
        self.scores = path / "scores.json"
        self.evaluations = path / "evaluations"
        self.report = path / "report.html"
        self.card = path / "README.md"
        self.tensorboard = path / "tensorboard"
        self.teacher_logits = path / "answers.scratch"  # exists while `distill` runs

    def get_pool_path(self, fingerprint: str) -> Path:
        """Return the scratch file in which `distill` stores the sketches with `fingerprint`."""
        return self.path / _POOL_PATTERN.replace("*", fingerprint[:16])

    def remove_scratch(self) -> None:
        """Delete the files that only an unfinished run needs."""
        for file in (self.checkpoint, self.teacher_logits, *self.path.glob(_POOL_PATTERN)):
            file.unlink(missing_ok=True)

    @property
    def has_started(self) -> bool:
        """Whether the directory holds trained weights that a new run would destroy."""
        return self.checkpoint.exists() or self.model.exists() or self.lora.exists()

    @property
    def is_initialized(self) -> bool:
        """Whether edgecache wrote `data.json`, and may therefore replace the run's other files."""
        with suppress(EdgecacheError, OSError):
            metadata = read_json(self.data)
            if list(metadata) == ["cache"]:  # written by `adapt` in version 0.2.0
                return self.model.exists()
            has_fingerprint = re.fullmatch("[0-9a-f]{64}", str(metadata.get("fingerprint")))
            return "cache" in metadata and bool(has_fingerprint)
        return False

    def require_writable(self, *extra_files: Path) -> None:
        """Raise if writing the run, or its `extra_files`, would replace a file of the user's."""
        files = [self.data, self.recipe, self.model, self.checkpoint, self.metrics, self.scores]
        files += [self.lora, self.report, self.provenance, self.teacher_logits]
        files += self.path.glob(_POOL_PATTERN)
        files += [*self.tensorboard.glob(EVENT_FILE_PATTERN), *extra_files]
        # List the files first: a concurrent process writes `data.json` before any other file.
        existing_files = list(filter(os.path.lexists, files))
        if not self.is_initialized:
            require_absent(existing_files, "run's output")
        require_replaceable(self.report, "report", _REPORT_SIGNATURE)
        require_replaceable(self.scores, "scores file", _SCORES_SIGNATURE)

    @contextmanager
    def lock_and_initialize(
        self,
        recipe: Recipe | None,
        cache_paths: Sequence[Path],
        fingerprint: str,
        inputs: Mapping[str, str] | None = None,
        **metadata: Any,
    ) -> Iterator[None]:
        """Lock the directory, and start a run in it or continue the same run.

        A run is identified by `recipe`, the `fingerprint` of its samples, and the hashes of its
        other `inputs`, by name. An input that is omitted, such as a deleted file of initial
        weights, is not compared. A new run also stores `metadata` in `data.json`.
        """
        self.require_writable()
        with lock_directory(self.path):
            remove_partial_files(self.path)
            paths = [str(path.resolve()) for path in cache_paths]
            location = {"cache": paths if len(paths) > 1 else next(iter(paths), None)}
            if self.has_started:
                self.require_recipe(recipe)
                stored = read_json(self.data)
                if stored.get("fingerprint") != fingerprint:
                    raise self._make_conflict_error("a run on other data")
                self.require_inputs(inputs or {})
                if stored | location != stored:  # the cache has moved
                    write_json(self.data, stored | location)
            else:
                for file in (self.recipe, self.metrics, self.scores, self.report, self.provenance):
                    file.unlink(missing_ok=True)
                for file in self.evaluations.glob(EVALUATION_FILE_PATTERN):
                    file.unlink()
                identity = {"fingerprint": fingerprint, "inputs": inputs or {}}
                write_json(self.data, location | identity | metadata)
                if recipe:
                    write_bytes(self.recipe, recipe.to_yaml().encode())
            yield

    def require_recipe(self, recipe: Recipe | None) -> None:
        """Raise `RunConflictError` unless the stored recipe equals `recipe`."""
        if not self.data.exists() or self.recipe.exists() != bool(recipe):
            raise self._make_conflict_error("a model")
        if recipe is None:
            return
        stored, current = Recipe.load(self.recipe).to_flat_dict(), recipe.to_flat_dict()
        # Settings that were added to `Recipe` after the file was saved are not compared.
        keys = [*read_settings(self.recipe), *(key for key in current if key not in stored)]
        if changed_keys := [key for key in keys if current.get(key) != stored.get(key)]:
            stored_values = ", ".join(f"{key}={stored.get(key)}" for key in changed_keys)
            raise self._make_conflict_error(f"a run with {stored_values}")

    def require_inputs(self, inputs: Mapping[str, str]) -> None:
        """Raise `RunConflictError` if a hash in `inputs` differs from the stored one."""
        stored = read_json(self.data).get("inputs", {})
        changed = [name for name in stored if inputs.get(name) not in (None, stored[name])]
        if ("transform" in stored) != ("transform" in inputs):  # never omitted, unlike a file
            changed.append("transform")
        if changed:
            raise self._make_conflict_error(f"a run with other inputs: {', '.join(changed)}")

    def _make_conflict_error(self, contents: str) -> RunConflictError:
        return RunConflictError(f"{self.path} holds {contents}. {OUTPUT_EXISTS_HINT}")

    def read_cache_paths(self) -> list[Path]:
        stored = read_json(self.data).get("cache") or []
        return list(map(Path, [stored] if isinstance(stored, str) else stored))

    def save_validation_accuracy(self, accuracy: float) -> None:
        """Record the saved model's accuracy, which weight averaging makes differ from the last
        epoch's."""
        write_json(self.data, read_json(self.data) | {"val_accuracy": accuracy})

    def save_metrics(self, history: list[dict[str, Any]]) -> None:
        """Write each epoch's metrics to `metrics.jsonl` and for TensorBoard."""
        write_bytes(self.metrics, "".join(f"{json.dumps(row)}\n" for row in history).encode())
        write_event_file(self.tensorboard, history)

    def update_last_epoch(self, metrics: Mapping[str, float]) -> None:
        """Add `metrics` to those of the last epoch, if the run has one."""
        history = self.load_metrics()
        if history and not metrics.items() <= history[-1].items():
            self.save_metrics([*history[:-1], {**history[-1], **metrics}])

    def load_metrics(self) -> list[dict[str, Any]]:
        lines = self.metrics.read_bytes().splitlines() if self.metrics.exists() else []
        return list(map(json.loads, lines))


def read_json(file: Path) -> dict[str, Any]:
    """Return the JSON object in `file`, or an empty dictionary if `file` is missing."""
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (ValueError, TypeError):
        raise EdgecacheError(f"{file} is damaged: expected a JSON object") from None
