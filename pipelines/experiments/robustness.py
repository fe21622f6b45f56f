"""`edgecache robustness`: a classifier's accuracy on perturbed sketches and on real pages."""

import io
from pathlib import Path

import numpy as np

from edgecache.errors import BadImageError
from edgecache.images.decoding import load_photo
from edgecache.inference.classifier import Classifier
from edgecache.pipelines.evaluate.evaluate import create_evaluation_set
from edgecache.pipelines.evaluate.exclusion import exclude_training_data
from edgecache.pipelines.experiments.perturbations import CLEAN_SIZE, PERTURBATIONS
from edgecache.pipelines.experiments.unperturbed import score_unperturbed
from edgecache.pipelines.summaries import print_summaries
from edgecache.runtime.devices import Device
from edgecache.sources.loading import load_sketches
from edgecache.system.progress import open_progress_bar
from edgecache.train.evaluation.dataset import EvaluationSet


def measure_robustness(
    run: Path, sketches: Path, every: int, real: bool, device: Device
) -> dict[str, float]:
    """Score `run`'s model on the test split of `sketches`, sampled with stride `every`.

    Return accuracies in percent by perturbation or, if `real`, by `score_unperturbed`'s methods.
    """
    classifier = Classifier.load(run, device)
    sketch_sets = exclude_training_data([load_sketches(sketches, split="test")], classifier)
    if real:
        print_summaries(*sketch_sets)
        return score_unperturbed(classifier, sketch_sets[0], every)
    return score_perturbations(
        classifier, create_evaluation_set(sketch_sets, classifier.card), every
    )


def score_perturbations(
    classifier: Classifier, dataset: EvaluationSet, stride: int
) -> dict[str, float]:
    """Return the multi-scale accuracy in percent under each perturbation.

    A perturbed sketch in which no ink is found counts as incorrect.
    """
    indices = range(0, len(dataset.paths), stride)
    correct_counts = np.zeros(len(PERTURBATIONS))
    with open_progress_bar("Scoring", len(indices), "sketches") as advance:
        for index in indices:
            try:
                grey = load_photo(io.BytesIO(dataset.read_bytes(index)), CLEAN_SIZE).pixels.min(2)
            except BadImageError as error:
                raise BadImageError(dataset.get_file_path(index), error.reason) from None
            expected = classifier.classes[dataset.labels[index]]
            perturbed = (perturb(grey) for perturb in PERTURBATIONS.values())
            correct_counts += [
                prediction.label == expected for prediction in classifier.predict(perturbed, 1)
            ]
            advance(1)
    return dict(zip(PERTURBATIONS, (100 * correct_counts / len(indices)).tolist(), strict=True))
