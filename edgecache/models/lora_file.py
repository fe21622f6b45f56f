"""LoRA weights as a self-describing safetensors file, which `edgecache pretrain` writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from torch import nn

from edgecache.errors import EdgecacheError
from edgecache.models.config import LORA_FILE_NAME
from edgecache.models.lora import LoraFactors, hash_base_weights, merge_lora
from edgecache.runtime.tensor_files import serialize_tensors
from edgecache.system.atomic import write_bytes

BUNDLED_LORA_PATH = Path(__file__).parent / "weights" / "doodles.safetensors"
_METADATA_KEY = "edgecache_lora"


@dataclass(frozen=True)
class LoraMetadata:
    backbone: str
    base_sha256: str  # `hash_base_weights` of the weights that the updates were trained on
    sketch_count: int
    classes: list[str]


def save_lora(path: Path, factors: LoraFactors, metadata: LoraMetadata) -> None:
    """Write `factors` in float16."""
    tensors = {
        f"{name}.{suffix}": factor.half()
        for name, pair in factors.items()
        for suffix, factor in zip(("up", "down"), pair, strict=True)
    }
    text = TypeAdapter(LoraMetadata).dump_json(metadata).decode()
    write_bytes(path, serialize_tensors(tensors, {_METADATA_KEY: text}))


def find_lora_file(path: Path) -> Path:
    """Return the LoRA file `path`, or the one in the `pretrain` output directory `path`."""
    file = path / LORA_FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise EdgecacheError(f"no LoRA weights at {file}: `edgecache pretrain` writes them last")
    return file


def read_lora_metadata(path: Path) -> LoraMetadata:
    with _translate_format_errors(path), safe_open(path, "pt") as file:
        return TypeAdapter(LoraMetadata).validate_json(file.metadata()[_METADATA_KEY])


def load_lora(network: nn.Module, path: Path) -> None:
    """Merge the updates in `path` into `network`, which must have the weights they belong to."""
    metadata = read_lora_metadata(path)
    with _translate_format_errors(path):
        tensors = safetensors.torch.load_file(path)
        names = {key.rpartition(".")[0] for key in tensors}
        if hash_base_weights(network, names) != metadata.base_sha256:
            raise EdgecacheError(
                f"{path} was trained on the weights of {metadata.backbone}, and this backbone has "
                "other weights. Set lora_weights=none, or run `edgecache pretrain` on it."
            )
        factors = {name: (tensors[f"{name}.up"], tensors[f"{name}.down"]) for name in names}
        merge_lora(network, factors)


@contextmanager
def _translate_format_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise EdgecacheError(f"{path} is damaged, or not a file of `edgecache pretrain`") from error
