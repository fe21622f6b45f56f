"""What int8 and token merging cost: `python -m benchmarks.fast_accuracy RUN SKETCHES`."""

from pathlib import Path

import click
import numpy as np
import torch
import torch.nn.functional as F

from edgecache.inference.classifier import Classifier
from edgecache.sources.loading import load_sketches
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.evaluation.scoring import load_view_batch

_BATCH_SIZE = 8


@click.command()
@click.argument("run")
@click.argument("sketches", type=click.Path(path_type=Path))
@click.option("--every", type=click.IntRange(1), default=1, help="Score every Nth sketch.")
@torch.inference_mode()
def main(run: str, sketches: Path, every: int) -> None:
    """Score RUN on the labelled SKETCHES as `predict` runs it on this CPU, and in float32."""
    classifier = Classifier.load(run, "cpu")
    dataset = EvaluationSet([load_sketches(sketches, split="test")], classifier.card)
    # Reading `classifier.network` would make every later call checksum the weights.
    reference = Classifier.load(run, "cpu").network
    indices, labels, predictions, cosines = range(0, len(dataset.labels), every), [], [], []
    for start in range(0, len(indices), _BATCH_SIZE):
        array, positions, _ = load_view_batch(dataset, indices[start : start + _BATCH_SIZE])
        if not positions:
            continue
        views = torch.from_numpy(array)
        actual = classifier.compute_latent(views)
        features = reference.encoder(views.flatten(0, 1))
        expected = reference.head.compute_latent(features).view_as(actual)
        logits = [classifier.compute_head_logits(latent) for latent in (actual, expected)]
        predictions.append(torch.stack(logits).argmax(2).numpy())
        cosines += F.cosine_similarity(actual, expected, dim=2).flatten().tolist()
        labels += dataset.labels[positions].tolist()
    fast_labels, float_labels = np.hstack(predictions)
    is_fast_correct, is_float_correct = fast_labels == labels, float_labels == labels
    differences = 100 * (is_fast_correct.astype(int) - is_float_correct)
    click.echo(
        f"{len(labels)} sketches: top-1 {is_fast_correct.mean():.2%} as `predict` runs, "
        f"{is_float_correct.mean():.2%} in float32; difference {differences.mean():+.2f} points, "
        f"standard error {differences.std() / len(labels) ** 0.5:.2f}\n"
        f"Equal predictions: {(fast_labels == float_labels).mean():.2%}\n"
        f"Cosine of the latent vectors: mean {np.mean(cosines):.4f}, minimum {min(cosines):.4f}"
    )


if __name__ == "__main__":
    main()
