"""A run's inputs: the cache entries that its recipe needs, and the hash of its initial weights."""

from edgecache.models.config import MODEL_FILE_NAME, is_module_backbone
from edgecache.pipelines.extract.repair import add_entries
from edgecache.pipelines.partition import Partition
from edgecache.store.extras import get_teacher_entry_name
from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache
from edgecache.system.hashing import hash_files
from edgecache.train.classification.backbone import validate_backbone
from edgecache.train.data.cache_batches import list_required_entries
from edgecache.train.data.teacher import Teacher, choose_teacher
from edgecache.train.engine.runtime import Runtime
from edgecache.train.pretraining.weights import resolve_lora_file
from edgecache.train.recipes.recipe import Recipe
from edgecache.train.runs.directory import RunDirectory, read_json


def ensure_cache_entries(
    cache: Cache | MergedCache, recipe: Recipe, runtime: Runtime, run: RunDirectory | None = None
) -> tuple[Cache | MergedCache, Teacher | None]:
    """Compute from the photos each entry that `recipe` needs and `cache` lacks.

    Return the cache, reopened if it has changed, and the teacher. The ranks share the work.
    """
    if not is_module_backbone(recipe.backbone):
        validate_backbone(recipe)  # a misspelled name must not be taken for a missing teacher entry
    teacher: Teacher | None
    if run and run.has_started and recipe.teacher_model:  # the initial weights may be deleted
        stored_entry = read_json(run.data).get("teacher")
        teacher = Teacher(stored_entry or get_teacher_entry_name(recipe.teacher_model))
    else:
        teacher = choose_teacher(cache, recipe)
    required = dict.fromkeys(list_required_entries(cache, recipe, teacher))
    missing_entries = [
        (member, names)
        for member in cache.members
        if (names := [name for name in required if name not in member.header.entries])
    ]
    if not missing_entries:
        return cache, teacher
    weights = {teacher.entry: teacher.weights} if teacher and teacher.weights else {}
    partition = Partition(runtime.group.rank, runtime.group.world_size)
    for member, names in missing_entries:
        add_entries(member, names, weights, runtime.device, partition)
    runtime.group.barrier()
    return cache.reopen(), teacher


def hash_initial_weights(recipe: Recipe) -> dict[str, str]:
    """Return the hash of each existing weight file that `recipe` names by path, by setting."""
    start_from = recipe.start_from
    if start_from and start_from.is_dir():
        start_from /= MODEL_FILE_NAME
    paths = {
        "backbone_weights": recipe.backbone_weights,
        "lora_weights": resolve_lora_file(recipe),
        "start_from": start_from,
    }
    hashes = {name: hash_files(path) for name, path in paths.items() if path}
    return {name: digest for name, digest in hashes.items() if digest}
