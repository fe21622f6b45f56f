"""Sketch preprocessing and prediction against reference implementations."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.measure import Result, measure_mean_seconds
from benchmarks.workload import Workload
from edgecache.inference.classifier import Classifier
from edgecache.sources.loading import load_sketches
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.evaluation.scoring import evaluate_logits
from tests.reference import sketches as reference_sketches


def run_benchmark(workload: Workload) -> Iterator[Result]:
    files, render_reference_views = workload.sketch_paths, reference_sketches.render_views
    classifier = Classifier.load(workload.model_path, workload.device)
    reference_network = timm.create_model("resnet18").eval().to(workload.device)

    @torch.inference_mode()
    def predict_reference(file: Path) -> object:
        views = torch.from_numpy(render_reference_views(file)).float()[:, None].repeat(1, 3, 1, 1)
        return reference_network(views.to(workload.device)).mean(0).softmax(0).tolist()

    yield Result(
        "prepare a 256 px sketch at three scales",
        measure_mean_seconds(lambda i: classifier.views(files[i]), len(files)),
        measure_mean_seconds(lambda i: render_reference_views(files[i]), 24),
    )
    baseline_seconds = measure_mean_seconds(lambda i: predict_reference(files[i]), 6)
    single_seconds = measure_mean_seconds(lambda i: classifier.predict(files[i]), 6)
    yield Result("predict one: ResNet-18, 224 px, three scales", single_seconds, baseline_seconds)
    yield Result(
        "predict many",
        measure_mean_seconds(lambda _: classifier.predict(files[:32]), 1, 1) / 32,
        baseline_seconds,
    )
    photo_path = _write_paper_photo(files[0], workload.directory / "phone.jpg")
    yield Result(
        "predict a 12-megapixel photo of paper",
        measure_mean_seconds(lambda _: classifier.predict(photo_path), 1),
        measure_mean_seconds(lambda _: predict_reference(photo_path), 1, 1),
    )
    evaluation_set = EvaluationSet(
        [load_sketches(files[0].parents[1], split="test")], classifier.card
    )
    views = torch.from_numpy(
        np.stack([evaluation_set.load_views(position) for position in range(16)])
    )
    yield Result(
        "evaluate a sketch, against its network alone",
        measure_mean_seconds(
            lambda _: evaluate_logits(classifier.compute_view_logits, evaluation_set), 1, 1
        )
        / len(files),
        measure_mean_seconds(lambda _: classifier.compute_view_logits(views), 1) / len(views),
    )


def _write_paper_photo(sketch_path: Path, file: Path) -> Path:
    """Write a 12-megapixel JPEG of the sketch on unevenly lit paper, with sensor noise."""
    ink = cv2.resize(
        np.asarray(Image.open(sketch_path)), (4000, 3000), interpolation=cv2.INTER_CUBIC
    )
    brightness = np.multiply(0.2 + 0.8 * ink / 255, np.linspace(0.55, 0.95, 4000))
    noise = 3 * np.random.default_rng(0).standard_normal((3000, 4000))
    pixels = brightness[..., None] * [250, 242, 225] + noise[..., None]
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, quality=92)
    return file
