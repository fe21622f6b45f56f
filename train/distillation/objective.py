"""The student's loss."""

import torch
import torch.nn.functional as F
from torch import Tensor

from edgecache.train.classification.objective import ClassificationObjective
from edgecache.train.engine.batches import Batch


class SoftLabelObjective(ClassificationObjective):
    """Cross-entropy against the softmax of the batch's `auxiliary_targets`."""

    def forward(self, batch: Batch, loss_variant: int = 0) -> tuple[Tensor, Tensor]:
        features = self.encoder(batch.inputs)
        with torch.autocast(features.device.type, enabled=False):
            logits = self.head(features)
            return F.cross_entropy(logits, batch.auxiliary_targets.softmax(1)), logits
