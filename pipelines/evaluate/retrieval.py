"""`edgecache evaluate --cache`: category-level retrieval of a cache's photos by sketch."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.features.teachers import load_teacher
from edgecache.inference.calibration import average_view_directions
from edgecache.inference.classifier import Classifier
from edgecache.inference.search import PhotoIndex
from edgecache.models.network import create_network
from edgecache.runtime.workers import map_in_workers
from edgecache.sources.classes import apply_aliases, match_classes
from edgecache.sources.loading import SketchSet
from edgecache.store.base import CacheBase
from edgecache.system.paths import StrPath
from edgecache.system.progress import open_progress_bar
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.evaluation.scoring import load_view_batch
from edgecache.train.recipes.recipe import Recipe

PRECISION_RANK = 10
_BATCH_SIZE = 16

log = logging.getLogger(__name__)


def score_retrieval(
    classifier: Classifier,
    cache: StrPath,
    sketch_sets: Sequence[SketchSet],
    stroke_fraction: float | None,
    workers: int,
) -> dict[str, Any]:
    """Rank all photos of `cache` for each sketch whose class it has, and return scores in percent.

    A photo is relevant if it has the sketch's class, which the model need not know. "baseline" has
    the scores of the plain cosine similarity in the backbone that computed the cache's features, or
    is None if that backbone is unavailable.
    """
    index = PhotoIndex(classifier, cache)
    photos = index.table.cache
    _require_shared_class(photos, sketch_sets)

    def score_model(
        model: Classifier, compute_scores: Callable[[np.ndarray], np.ndarray], title: str
    ) -> dict[str, Any]:
        config = replace(model.card, classes=photos.classes, aliases=photos.aliases)
        test = EvaluationSet(sketch_sets, config, stroke_fraction)
        return _score_rankings(model, test, compute_scores, photos.labels, workers, title)

    scores = score_model(classifier, index.compute_scores, "Searching")
    try:
        baseline = _load_baseline(index, classifier)
    except EdgecacheError as error:
        log.warning("The retrieval baseline is left out: %s", error)
        return scores | {"baseline": None}
    compute_cosines = partial(index.table.compute_similarities, center=False)
    return scores | {"baseline": score_model(baseline, compute_cosines, "Searching the baseline")}


def compute_precisions(scores: np.ndarray, is_relevant: np.ndarray) -> tuple[float, float]:
    """Return one query's average precision over the whole ranking, and its precision at 10.

    Ties in `scores` are ranked in sample order, as a search ranks them.
    """
    hits = is_relevant[np.argsort(-scores, stable=True)]
    ranks = 1 + np.flatnonzero(hits)
    average_precision = np.mean(np.arange(1, len(ranks) + 1) / ranks)
    return float(average_precision), float(hits[:PRECISION_RANK].mean())


def _require_shared_class(photos: CacheBase, sketch_sets: Sequence[SketchSet]) -> None:
    if not photos.has_labels:
        raise EdgecacheError(f"{photos.path} holds unlabelled photos: retrieval scores need labels")
    names = set[str]()
    for sketch_set in sketch_sets:
        classes = set(sketch_set.sketches.values())
        names |= classes | {
            *apply_aliases(classes, photos.aliases.get(sketch_set.name, {})).values()
        }
    if not match_classes(names, photos.classes):
        raise EdgecacheError(
            f"no class of the sketches ({format_truncated_list(sorted(names))}) is one of those in "
            f"{photos.path} ({format_truncated_list(photos.classes)})"
        )


def _load_baseline(index: PhotoIndex, classifier: Classifier) -> Classifier:
    """Return the backbone that computed the features of `index`, with the zero-shot inputs."""
    entry = index.table.cache.members[0].header.entries[index.entry]
    backbone, weights_hash = load_teacher(classifier.card.backbone, entry.weights_file)
    if weights_hash != entry.settings.get("model_sha256", weights_hash):
        raise EdgecacheError(f"the weights that computed '{index.entry}' are no longer available")
    recipe = Recipe.load("zero-shot")
    config = replace(
        classifier.card,
        size=entry.settings["side"],
        head="linear",  # its latent vectors are the backbone's features
        pen=recipe.pen,
        views=recipe.test,
        merge_tokens=recipe.merge_tokens,
        calibration=None,
        adapted=False,
    )
    with torch.random.fork_rng([]):
        return Classifier(config, create_network(config, backbone), classifier.device)


def _score_rankings(
    model: Classifier,
    test: EvaluationSet,
    compute_scores: Callable[[np.ndarray], np.ndarray],
    photo_labels: np.ndarray,
    workers: int,
    title: str,
) -> dict[str, Any]:
    """Average `compute_precisions` over `test`. An empty sketch scores 0; others that cannot be
    read are left out."""
    positions = range(len(test.paths))
    batches = [positions[start : start + _BATCH_SIZE] for start in positions[::_BATCH_SIZE]]
    precisions, is_readable = np.zeros((len(positions), 2)), np.ones(len(positions), bool)
    loader = map_in_workers(partial(load_view_batch, test), batches, workers)
    with open_progress_bar(title, len(positions), "sketches") as advance:
        for (views, inked_positions, errors), batch in zip(loader, batches, strict=True):
            is_readable[list(errors)] = False
            if inked_positions:
                first_view = 0 if test.config.views.is_rgb else 1  # as in `predict`
                latent = model.compute_latent(views[:, first_view:])
                embeddings = F.normalize(average_view_directions(latent)).cpu().numpy()
                precisions[inked_positions] = [
                    compute_precisions(scores, photo_labels == test.labels[position])
                    for position, scores in zip(
                        inked_positions, compute_scores(embeddings), strict=True
                    )
                ]
            advance(len(batch))
    if not is_readable.any():
        raise EdgecacheError(f"no sketch can be scored, such as {test.get_file_path(0)}")
    mean_average_precision, precision = 100 * precisions[is_readable].mean(0)
    return {
        "sketches": int(is_readable.sum()),
        "photos": len(photo_labels),
        "mean_average_precision": float(mean_average_precision),
        "precision_at_10": float(precision),
    }
