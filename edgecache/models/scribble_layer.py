"""The layer that detects scribbles. `inference.scribble_fitting` sets its weights."""

from torch import Tensor, nn


class ScribbleLayer(nn.Linear):
    """Map unit latent vectors to one logit for each scribble row, positive on a match.

    The last `anchor_count` rows stand for drawings, and the highest of their logits is subtracted.
    """

    def __init__(self, width: int, scribble_count: int, anchor_count: int) -> None:
        super().__init__(width, scribble_count + anchor_count)
        self.scribble_count, self.anchor_count = scribble_count, anchor_count

    def forward(self, directions: Tensor) -> Tensor:
        logits = super().forward(directions)
        if not self.anchor_count:
            return logits
        scribbles, anchors = logits.split([self.scribble_count, self.anchor_count], -1)
        return scribbles - anchors.amax(-1, keepdim=True)
