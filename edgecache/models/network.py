"""A classifier's network: an input preprocessor, a backbone and a head."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgecache.models.backbones import create_backbone, get_feature_width
from edgecache.models.config import ModelConfig, Pen
from edgecache.models.heads import AdaptedHead, Head, create_head
from edgecache.models.image_text import create_tower
from edgecache.models.scribble_layer import ScribbleLayer
from edgecache.models.stroke_renderer import StrokeRenderer


class InputPreprocessor(nn.Module):
    """Convert uint8 edges (N, H, W) or photos (N, H, W, 3) to a backbone's input (N, 3, H, W).

    It runs on the device, so that batches are transferred as uint8. Float images (N, 3, H, W) from
    a data set already have their strokes rendered, and are only normalized.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, pen: Pen, backbone: Any) -> None:
        super().__init__()
        self.renderer = StrokeRenderer(pen)
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(backbone.pretrained_cfg[name])[:, None, None])

    def forward(self, pixels: Tensor) -> Tensor:
        image = pixels if pixels.is_floating_point() else self.renderer(pixels)
        if self.renderer.pen.on_paper or (pixels.ndim == 4 and pixels.shape[3] == 3):
            image = (image - self.mean) / self.std
        return image.contiguous(memory_format=torch.channels_last)

    def render_inputs(self, pixels: Tensor) -> Tensor:
        """Return the backbone's input before normalization, as uint8 (N, H, W, 3)."""
        image = pixels.clamp(0, 1) if pixels.is_floating_point() else self.renderer(pixels)
        return (255 * image).round().byte().permute(0, 2, 3, 1)


class Encoder(nn.Module):
    """Map inputs to float32 features (N, width): `canvas` preprocesses them for `backbone`."""

    def __init__(self, backbone: nn.Module, pen: Pen) -> None:
        super().__init__()
        self.canvas, self.backbone = InputPreprocessor(pen, backbone), backbone

    def forward(self, pixels: Tensor) -> Tensor:
        return self.backbone(self.canvas(pixels)).float()


class Network(nn.Module):
    """An encoder and a head. Calibration sets `temperature` and the `scribbles` layer."""

    def __init__(self, encoder: Encoder, head: Head) -> None:
        super().__init__()
        self.encoder, self.head, self.temperature = encoder, head, 1.0
        self.scribbles: ScribbleLayer | None = None

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classify(self.head.compute_latent(self.encoder(pixels)))

    def classify(self, latent: Tensor) -> Tensor:
        return self.head.classify(latent) / self.temperature

    def compute_scribble_logits(self, latent: Tensor) -> Tensor:
        """Return one logit per synthetic scribble, positive where the sketch matches it."""
        assert self.scribbles is not None
        return self.scribbles(F.normalize(latent, dim=-1))


def create_network(config: ModelConfig, backbone: nn.Module | None = None) -> Network:
    """Build the network of `config` around `backbone`; by default, one with random weights."""
    if backbone is None and config.vision_tower:
        backbone = create_tower(config.vision_tower)
    elif backbone is None:
        backbone = create_backbone(config.backbone, False, config.size, num_classes=0)
    width, class_count = get_feature_width(backbone), len(config.classes)
    head = create_head(config.head, width, class_count, config.latent_width, config.logit_scale)
    network = Network(Encoder(backbone, config.pen), AdaptedHead(head) if config.adapted else head)
    if calibration := config.calibration:
        network.temperature = calibration.temperature
        network.scribbles = ScribbleLayer(
            head.output.in_features, calibration.scribble_count, calibration.anchor_count
        )
    return network
