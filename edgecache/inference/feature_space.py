"""Matching a model with the cache entry whose photo features its embeddings are comparable to."""

import shlex

from edgecache.errors import EdgecacheError
from edgecache.models.config import ModelConfig, is_image_text_backbone
from edgecache.store.extras import TEACHER, get_teacher_entry_name, get_teacher_model_name
from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache

_DISPLAYED_HASH_DIGITS = 12


def find_feature_entry(config: ModelConfig, cache: Cache | MergedCache) -> str:
    """Return the teacher entry of `cache` in the feature space of the model with `config`.

    A model stays in its backbone's space if it was trained against that backbone's photo features,
    or if the backbone is an image-text model. Raise `EdgecacheError` if there is no such entry.
    """
    is_aligned = bool(config.teacher_sha256) or is_image_text_backbone(config.backbone)
    if not is_aligned or config.head == "gucnet":
        raise EdgecacheError(
            f"this {config.backbone} model shares no feature space with the photos of any cache: "
            "it was not trained against its own backbone's photo features. Search with a model "
            "from `edgecache create` or from the default recipe."
        )
    cache.require_entries()
    names = [_find_member_entry(config, member) for member in cache.members]
    cache.require_entries(names[0])
    return names[0]


def _find_member_entry(config: ModelConfig, cache: Cache) -> str:
    expected_name = get_teacher_entry_name(config.backbone)
    teachers = {name: e for name, e in cache.header.entries.items() if name.startswith(TEACHER)}
    hashes = {
        name: entry.settings.get("model_sha256", "")
        for name, entry in sorted(teachers.items())
        if get_teacher_model_name(name) == get_teacher_model_name(expected_name)
    }
    for name, stored_hash in hashes.items():
        # If either hash is unknown, only the untagged name identifies the weights.
        if stored_hash and config.teacher_sha256:
            if stored_hash == config.teacher_sha256:
                return name
        elif name == expected_name:
            return name
    command = ["edgecache", "extract", cache.header.source, "--out", str(cache.path), "--extras"]
    if hashes and config.teacher_sha256:
        expected_hash = config.teacher_sha256[:_DISPLAYED_HASH_DIGITS]
        stored = ", ".join(value[:_DISPLAYED_HASH_DIGITS] for value in hashes.values())
        tagged_name = f"{expected_name}@{expected_hash}"
        raise EdgecacheError(
            f"the model and {cache.path} share no feature space: the model was trained against "
            f"{config.backbone} with the weights {expected_hash}, and the cache's are from "
            f"{stored}. Add the right ones with: {shlex.join([*command, tagged_name])}, and "
            f"--weights {tagged_name}=FILE if those weights are not the hub's."
        )
    raise EdgecacheError(
        f"the model and {cache.path} share no feature space: the model needs '{expected_name}', "
        f"and the cache has {', '.join(teachers) or 'no photo features'}. "
        f"Add them with: {shlex.join([*command, expected_name])}"
    )
