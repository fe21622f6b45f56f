"""`edgecache adapt`: update a model's head from sketches or photos, and add or remove classes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import torch

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.inference.classifier import Classifier
from edgecache.models.provenance import ProvenanceRecord, save_provenance
from edgecache.pipelines.adapt.class_changes import (
    log_class_changes,
    parse_class_names,
    resolve_removed_classes,
    select_classes,
)
from edgecache.pipelines.adapt.encoding import EncodedBatch, encode_sketches
from edgecache.pipelines.adapt.head_adapter import MAX_UNLABELLED_SKETCHES, HeadAdapter
from edgecache.pipelines.adapt.inputs import (
    hash_sketches,
    iter_raw_sketches,
    load_pools,
    require_usable_sketches,
    sample_sketches,
)
from edgecache.pipelines.adapt.labelled_images import (
    LabelledImage,
    iter_contents,
    load_sources,
    resolve_class_names,
    separate_photos,
)
from edgecache.pipelines.adapt.photos import convert_to_sketches
from edgecache.pipelines.adapt.text_rows import compute_rows, has_text_rows, require_text_rows
from edgecache.pipelines.report.model_card import write_model_card
from edgecache.pipelines.report.page import write_report
from edgecache.pipelines.run_lookup import load_run_inputs
from edgecache.runtime.devices import Device
from edgecache.sketches.photo_detection import PHOTO_SHADING, measure_shading
from edgecache.sources.loading import SketchPool
from edgecache.system.hashing import hash_json
from edgecache.system.paths import StrPath, as_path, as_paths, translate_os_errors
from edgecache.system.plurals import format_count
from edgecache.system.progress import console
from edgecache.train.engine.runtime import Runtime
from edgecache.train.recipes.recipe import Recipe
from edgecache.train.runs.directory import RunDirectory

log = logging.getLogger(__name__)


@translate_os_errors()
def adapt(
    model: Classifier | StrPath,
    drawings: StrPath | Sequence[StrPath] | None = None,
    *,
    out: StrPath,
    photos: StrPath | Sequence[StrPath] | None = None,
    unlabelled: bool = False,
    add_classes: str | Sequence[str] = (),
    remove_classes: str | Sequence[str] = (),
    device: Device = None,
    workers: int | None = None,
) -> Classifier:
    """Adapt `model` to sketches and photos, and write the result to the directory `out`.

    A label that the model does not have becomes a new class. A repeated call returns the saved
    model.

    Args:
        drawings, photos: Sources of sketches, and of labelled photos.
        unlabelled: Whether to use the model's predictions instead of the labels of `drawings`.
        add_classes: Classes to initialize from their names, which needs an image-text backbone.
            Those that the model has are left as they are.
        remove_classes: Classes to remove. Their labelled sketches and photos are left out.
    """
    paths, photo_paths, run = as_paths(drawings), as_paths(photos), RunDirectory(as_path(out))
    added_names, removed_names = parse_class_names(add_classes, remove_classes)
    if not (paths or photo_paths or added_names or removed_names):
        raise EdgecacheError(
            "nothing to adapt to: give drawings, photos, or a class to add or remove"
        )
    run.require_writable()
    sources = load_sources([] if unlabelled else paths, photo_paths)
    pools = load_pools(paths) if unlabelled else []
    base = Classifier.load(model, device)
    recipe, cache_paths = load_run_inputs(base)
    removed_classes = resolve_removed_classes(base.classes, removed_names)
    images, named_classes, new_classes = resolve_class_names(base.card, sources, added_names)
    images = [image for image in images if image.class_name not in removed_classes]
    if sources and not images:
        raise EdgecacheError("all of the drawings and photos are of classes to remove")
    if existing_classes := [name for name in named_classes if name not in new_classes]:
        console.print(f"The model already has {format_truncated_list(existing_classes)}.")
    if named_classes := [name for name in named_classes if name in new_classes]:
        require_text_rows(base.card)

    fingerprint, _ = hash_sketches(chain(iter_contents(images), iter_raw_sketches(pools)))
    label_by_name = {name: label for label, name in enumerate([*base.classes, *new_classes])}
    labels = [label_by_name[image.class_name] for image in images]
    input_hashes = {
        "model": base.compute_hash(),
        "labels": hash_json([new_classes, labels or None]),
        "add_classes": hash_json(added_names),
        "remove_classes": hash_json(sorted(removed_classes)),
        "photos": hash_json(sum(image.is_photo for image in images)),
    }
    with run.lock_and_initialize(recipe, cache_paths, fingerprint, input_hashes):
        if run.model.exists():
            console.print(f"{run.path} is already adapted.")
            classifier = Classifier.load(run.model, base.device, base.backbone_module)
        else:
            workers = Runtime.create(base.device, workers).workers
            adapter = HeadAdapter(select_classes(base, removed_classes))
            sketches, photo_images = separate_photos(images, workers)
            _add_names_and_photos(adapter, recipe, named_classes, photo_images, workers)
            if sketches:
                _add_labelled(adapter, paths or photo_paths, sketches, workers)
            if pools:
                _add_unlabelled(adapter, paths, pools, workers)
            classifier = adapter.classifier
            log_class_changes(base.classes, new_classes, classifier.classes)
            save_provenance(run.provenance, classifier.card.lessons)
            classifier.save(run.model)
            classifier.file = run.model
        write_report(run, classifier)
        write_model_card(run)
    return classifier


def _add_names_and_photos(
    adapter: HeadAdapter,
    recipe: Recipe | None,
    names: list[str],
    photos: list[LabelledImage],
    workers: int,
) -> None:
    """An image-text model gets rows from the features of `names` and `photos`. Any other model gets
    them from the photos' edges."""
    classifier = adapter.classifier
    if not (names or photos):
        return
    if has_text_rows(classifier.card):
        rows = compute_rows(adapter, recipe, names, photos)
        is_usable = bool(rows)
        adapter.adapt_from_rows(rows)
    else:
        edges = convert_to_sketches(classifier, recipe, photos)
        batches = list(encode_sketches(classifier, edges, len(photos), workers))
        if is_usable := bool(batches):
            adapter.adapt_from_edges(*_join_batches(batches, photos))
    if not is_usable:
        raise EdgecacheError(
            f"there is no usable photo in {format_truncated_list([p.path for p in photos])}"
        )


def _add_labelled(
    adapter: HeadAdapter, paths: list[Path], sketches: list[LabelledImage], workers: int
) -> None:
    contents = iter_contents(sketches)
    batches = list(encode_sketches(adapter.classifier, contents, len(sketches), workers))
    require_usable_sketches(len(batches), paths)
    adapter.adapt_from_labels(*_join_batches(batches, sketches))
    _record_provenance(adapter.classifier, "adapt", paths, batches)


def _join_batches(
    batches: list[EncodedBatch], images: list[LabelledImage]
) -> tuple[torch.Tensor, list[str]]:
    """Return the latent and the class names of `batches`, whose indices refer to `images`."""
    names = [images[index].class_name for batch in batches for index in batch.input_indices]
    return torch.cat([batch.latent for batch in batches]), names


def _add_unlabelled(
    adapter: HeadAdapter, paths: list[Path], pools: list[SketchPool], workers: int
) -> None:
    sketch_count, sketches = sample_sketches(pools, MAX_UNLABELLED_SKETCHES)
    batches = list(
        encode_sketches(adapter.classifier, sketches, sketch_count, workers, True, measure_shading)
    )
    is_sketch = torch.tensor(
        [value <= PHOTO_SHADING for batch in batches for value in batch.extras]
    )
    if photo_count := len(is_sketch) - int(is_sketch.sum()):
        log.warning(
            "Skipped %s, judging by their shading: photos need labels.",
            format_count(photo_count, "photo"),
        )
    require_usable_sketches(int(is_sketch.sum()), paths)
    adapter.adapt_from_pseudo_labels(torch.cat([batch.latent for batch in batches])[is_sketch])
    _record_provenance(adapter.classifier, "adapt --unlabelled", paths, batches)


def _record_provenance(
    classifier: Classifier, step: str, paths: list[Path], batches: list[EncodedBatch]
) -> None:
    ids = [sketch_id for batch in batches for sketch_id in batch.ids]
    record = ProvenanceRecord.from_sources(step, paths, ids)
    classifier.card = replace(classifier.card, lessons=[*classifier.card.lessons, record])
