"""The loss of a classifier: cross-entropy, with optional feature distillation."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgecache.models.heads import Head
from edgecache.runtime.devices import compile_with_fallback
from edgecache.train.classification.patch_dropping import drop_blank_patches
from edgecache.train.engine.batches import Batch
from edgecache.train.engine.objective import Objective
from edgecache.train.recipes.recipe import Recipe


class ClassificationObjective(Objective):
    """Cross-entropy, plus a distillation loss if the recipe has a teacher.

    The distillation loss is the cosine distance between the encoder's features of the edges and
    the teacher's features of the photo, which are the batch's `auxiliary_targets`.

    Args:
        feature_width: The width of the encoder's output.
        auxiliary_width: The width of a batch's `auxiliary_targets`.
    """

    metric_names = ("accuracy",)
    min_batch_size = 2  # for batch norm
    guide_centre: Tensor  # the mean teacher feature, which is subtracted before the cosine

    def __init__(
        self,
        encoder: nn.Module,
        head: Head,
        recipe: Recipe,
        feature_width: int,
        auxiliary_width: int = 0,
    ) -> None:
        super().__init__()
        self.encoder, self.head, self.recipe = encoder, head, recipe
        self.distillation_weight = recipe.teacher_weight if recipe.teacher_model else 0.0
        self.register_buffer("guide_centre", torch.zeros(auxiliary_width))
        # A teacher other than the backbone has another feature space, which needs a projection.
        needs_projection = bool(self.distillation_weight) and not recipe.uses_self_distillation
        self.to_teacher = (
            nn.Linear(feature_width, auxiliary_width) if needs_projection else nn.Identity()
        )
        head.requires_grad_(not recipe.freeze_head)
        if recipe.drop_patches:
            drop_blank_patches(encoder.get_submodule("backbone"), recipe.drop_patches)
        self._compiled_encoder: Callable[[Tensor], Tensor] | None = None
        self.train()

    def compile_network(self) -> None:
        """Compile the encoder for training batches only, which all have one shape."""
        self._compiled_encoder = compile_with_fallback(self.encoder.forward, dynamic=False)

    def train(self, mode: bool = True) -> "ClassificationObjective":
        super().train(mode)
        # A randomly initialized network has no running statistics yet, and must estimate them.
        if self.recipe.freeze_batch_norm and self.recipe.has_pretrained_weights:
            for layer in self.encoder.modules():
                if getattr(layer, "track_running_stats", False):
                    layer.eval()
        return self

    def forward(self, batch: Batch, loss_variant: int = 0) -> tuple[Tensor, Tensor]:
        """Return the loss and the (N, classes) logits. The head and the loss run in float32."""
        encode = (self.training and self._compiled_encoder) or self.encoder
        features = encode(batch.inputs)
        with torch.autocast(features.device.type, enabled=False):
            if not self.training:
                logits = self.head(features)
                return F.cross_entropy(logits, batch.labels), logits
            loss, logits = self.compute_head_loss(features, batch, loss_variant)
            if self.distillation_weight:
                distance = self._compute_teacher_distance(features, batch.auxiliary_targets)
                loss = loss + self.distillation_weight * distance
            return loss, logits

    def compute_head_loss(
        self, features: Tensor, batch: Batch, loss_variant: int
    ) -> tuple[Tensor, Tensor]:
        """Return the training loss without its distillation term, and the logits."""
        logits = self.head(features)
        return self.compute_cross_entropy(logits, batch.labels), logits

    def compute_cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits, labels, label_smoothing=self.recipe.label_smoothing)

    def _compute_teacher_distance(self, features: Tensor, teacher_features: Tensor) -> Tensor:
        if self.recipe.mixes_names_and_photos:
            # Centered on the edges' mean: matching the photos' mean too would move all sketches.
            student = self.head.compute_latent(features)
        else:
            student = self.to_teacher(features) - self.guide_centre
        return 1 - F.cosine_similarity(student, teacher_features - self.guide_centre).mean()

    def sum_metrics(self, batch: Batch, outputs: Tensor) -> list[Tensor]:
        return [(outputs.argmax(1) == batch.labels).sum()]
