"""Rendering a run's self-contained `report.html`."""

import hashlib
import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from edgecache.inference.classifier import Classifier
from edgecache.pipelines.report.inline import encode_data_uri
from edgecache.pipelines.report.plots import plot_training_curves
from edgecache.pipelines.report.results import GALLERY_SIZE, Results
from edgecache.system.atomic import write_bytes
from edgecache.system.plurals import format_count
from edgecache.train.engine.batches import BatchIndices, BatchSource
from edgecache.train.evaluation.validation import sample_evenly_spaced_indices
from edgecache.train.runs.directory import RunDirectory

_RESULTS_MARKER = "<!-- results -->"


def write_report(
    run: RunDirectory,
    classifier: Classifier,
    training: BatchSource | None = None,
    results: Results | None = None,
) -> None:
    """Write the report, with a gallery of inputs from `training` and a section for `results`.

    The result sections of an existing report are preserved.
    """
    inputs = []
    if training:
        indices = sample_evenly_spaced_indices(training, GALLERY_SIZE)
        batch = training.load_batch(BatchIndices(indices, 0, 0 * indices))
        images = map(encode_data_uri, classifier.render_inputs(batch.inputs.numpy()))
        names = (classifier.classes[label] if label >= 0 else "no class" for label in batch.labels)
        inputs = list(zip(images, names, strict=True))
    epochs = run.load_metrics()
    page = _render_template(
        "report.html",
        name=run.path.resolve().name,
        config=classifier.card,
        recipe=run.recipe.read_text() if run.recipe.exists() else None,
        epochs=epochs,
        curves=encode_data_uri(plot_training_curves(epochs)) if len(epochs) > 1 else None,
        inputs=inputs,
    )
    existing_page = run.report.read_text("utf-8") if run.report.exists() else ""
    existing_sections = "".join(re.findall(_make_section_pattern(r"\w+"), existing_page))
    write_bytes(
        run.report,
        page.replace(_RESULTS_MARKER, _RESULTS_MARKER + existing_sections).encode(errors="replace"),
    )
    if results:
        add_results(run, classifier, results)


def add_results(run: RunDirectory, classifier: Classifier, results: Results) -> None:
    """Add a section for `results`, and remove any section for the same evaluation set.

    Sketches come first, the latest set on top. Validation photos come last.
    """
    if not (run.report.exists() and _RESULTS_MARKER in run.report.read_text("utf-8")):
        write_report(run, classifier)
    key = hashlib.sha256(results["identity"].encode(errors="replace")).hexdigest()[:12]
    section = _render_template("results.html", key=key, views=classifier.card.views, **results)
    page = re.sub(_make_section_pattern(key), "", run.report.read_text("utf-8"))
    anchor = "</section>" if "validation" in results and "</section>" in page else _RESULTS_MARKER
    before, _, after = page.rpartition(anchor)
    write_bytes(run.report, (before + anchor + section + after).encode(errors="replace"))


def _make_section_pattern(key: str) -> str:
    return f'(?s)<section id="set-{key}">.*?</section>'


def _render_template(template: str, **context: Any) -> str:
    return _create_environment().get_template(template).render(**context)


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("edgecache.pipelines.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters["percent"] = lambda fraction: f"{fraction:.0%}"
    environment.filters["format_count"] = format_count
    return environment
