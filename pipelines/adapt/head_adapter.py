"""Adapting a classifier's head and calibration to the latent features of sketches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from edgecache.inference.calibration import (
    MIN_CALIBRATION_SAMPLES,
    CalibrationSamples,
    match_confidence,
)
from edgecache.inference.classifier import Classifier
from edgecache.models.heads import AdaptedHead
from edgecache.train.adaptation.class_means import (
    compute_cross_validated_logits,
    create_adapted_head,
    update_class_means,
)
from edgecache.train.adaptation.class_rows import set_rows_from_edges
from edgecache.train.adaptation.pseudo_labels import compute_pseudo_labels

MAX_UNLABELLED_SKETCHES = 20_000  # more would barely change the class means


class HeadAdapter:
    """Each `adapt_*` method replaces `classifier` by an adapted copy, and returns that.

    Each `latent` argument is (sketches, views, width).
    """

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        if not classifier.card.calibration:
            classifier.calibrate(scribble_latent=self.scribble_latent)

    @cached_property
    def scribble_latent(self) -> Tensor:
        return self.classifier.encode_scribbles()

    @property
    def _temperature(self) -> float:
        assert self.classifier.card.calibration
        return self.classifier.card.calibration.temperature

    def adapt_from_rows(self, rows: Mapping[str, Tensor]) -> Classifier:
        """Set the base head's row of each class in `rows`, which may be new."""
        head, labels = self._create_head(list(rows))
        for name, row in rows.items():
            head.base.output.weight.data[labels[name]] = row
        return self._replace_rows(head, list(labels))

    def adapt_from_edges(self, latent: Tensor, class_names: Sequence[str]) -> Classifier:
        """Set the base head's rows of `class_names`, which may be new, from photo edges."""
        head, label_by_name = self._create_head(sorted(set(class_names)))
        labels = torch.tensor([label_by_name[name] for name in class_names])
        set_rows_from_edges(head, self._compute_inputs(latent), labels)
        return self._replace_rows(head, list(label_by_name))

    def adapt_from_labels(self, latent: Tensor, class_names: Sequence[str]) -> Classifier:
        """Adapt to sketches of `class_names`, which may be new."""
        head, label_by_name = self._create_head(sorted(set(class_names)))
        labels = torch.tensor([label_by_name[name] for name in class_names])
        inputs, label_weights = self._compute_inputs(latent), F.one_hot(labels, len(head.counts))
        update_class_means(head, inputs, label_weights.float())
        logits = compute_cross_validated_logits(head, inputs, label_weights.float())
        samples = CalibrationSamples(logits, labels, latent, "sketches")
        return self._replace_head(head, list(label_by_name), samples)

    def adapt_from_pseudo_labels(self, latent: Tensor) -> Classifier:
        """Adapt to unlabelled sketches. Those that are scribbles, or have no logit above the
        cutoff, are ignored; ambiguous ones are kept, since they gain most."""
        calibration = self.classifier.card.calibration
        assert calibration
        outputs = self.classifier.classify_latent(latent)
        is_kept = outputs.compute_known_margins(replace(calibration, min_probability=0)) >= 0
        if not is_kept.any():
            return self.adapt_from_rows({})
        latent = latent[torch.from_numpy(is_kept)]
        (head, labels), inputs = self._create_head([]), self._compute_inputs(latent)
        label_weights = compute_pseudo_labels(head, inputs, self._temperature)
        update_class_means(head, inputs, label_weights)
        logits = compute_cross_validated_logits(head, inputs, label_weights)
        samples = CalibrationSamples(logits, logits.argmax(1), latent, "pseudo_labels")
        return self._replace_head(head, list(labels), samples)

    def _create_head(self, names: Sequence[str]) -> tuple[AdaptedHead, dict[str, int]]:
        """Return a copy of the head that also has the classes `names`, and each class's index."""
        classes = dict.fromkeys([*self.classifier.classes, *names])
        new_class_count = len(classes) - len(self.classifier.classes)
        scribble_inputs = self._compute_inputs(self.scribble_latent)
        head = create_adapted_head(self.classifier.head, new_class_count, scribble_inputs)
        return head, {name: label for label, name in enumerate(classes)}

    def _compute_inputs(self, latent: Tensor) -> Tensor:
        """Return the linear layer's inputs (sketches, width), averaged over the views."""
        return self.classifier.head.compute_linear_input(latent).mean(1).clone()

    def _match_temperature(self, samples: CalibrationSamples | None) -> float:
        """Return the temperature that gives `samples.logits` the current mean confidence."""
        if not samples or len(samples.labels) < MIN_CALIBRATION_SAMPLES:
            return self._temperature
        base_logits = self.classifier.compute_head_logits(samples.latent) / self._temperature
        return match_confidence(samples.logits, float(base_logits.softmax(1).amax(1).mean()))

    def _replace_rows(self, head: AdaptedHead, classes: list[str]) -> Classifier:
        """Recompute the output layer of `head`, whose base rows have changed, and use it."""
        class_count, width = head.sums.shape
        update_class_means(head, torch.empty(0, width), torch.empty(0, class_count))
        return self._replace_head(head, classes, None)

    def _replace_head(
        self, head: AdaptedHead, classes: list[str], samples: CalibrationSamples | None
    ) -> Classifier:
        base, temperature = self.classifier, self._match_temperature(samples)
        self.classifier = base.with_head(replace(base.card, classes=classes, adapted=True), head)
        self.classifier.calibrate(samples, temperature, self.scribble_latent, base)
        return self.classifier
