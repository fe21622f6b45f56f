"""A plain zero-shot script: `python -m tests.reference.zero_shot MODEL DEVICE FILE...`.

It does the work of zero-shot classification with the vision tower of an edgecache model file: one
view of each image, in float32, in batches. The head stands in for precomputed text embeddings, so
no text tower is loaded.
"""

import json
import sys

import timm
import torch
from PIL import Image
from safetensors import safe_open
from torchvision.transforms.functional import to_tensor

_BATCH_SIZE = 16
_TOWER_PREFIX = "encoder.backbone.visual.trunk."


@torch.inference_mode()
def print_predictions(model_path: str, device: str, *files: str) -> None:
    with safe_open(model_path, "pt", device) as model:
        config = json.loads(model.metadata()["edgecache"])
        with torch.device("meta"):
            name = config["vision_tower"]["vision_cfg"]["timm_model_name"]
            tower = timm.create_model(name, num_classes=0).eval()
        weights = {key: model.get_tensor(_TOWER_PREFIX + key) for key in tower.state_dict()}
        tower.load_state_dict(weights, assign=True)
        class_embeddings = model.get_tensor("head.output.weight")
    for start in range(0, len(files), _BATCH_SIZE):
        batch = files[start : start + _BATCH_SIZE]
        images = (Image.open(file).convert("RGB").resize((config["size"],) * 2) for file in batch)
        pixels = 2 * torch.stack([to_tensor(image) for image in images]).to(device) - 1
        labels = (tower(pixels) @ class_embeddings.T).argmax(1).tolist()
        for file, label in zip(batch, labels, strict=True):
            print(f"{file}: {config['classes'][label]}")


if __name__ == "__main__":
    print_predictions(*sys.argv[1:])
