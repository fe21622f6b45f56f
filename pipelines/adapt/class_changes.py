"""Validating, applying and reporting the changes that `adapt` makes to a model's class list."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.inference.classifier import Classifier
from edgecache.sources.classes import find_similar_class, match_classes
from edgecache.train.adaptation.class_rows import select_rows

_MAX_LISTED_CLASSES = 20

log = logging.getLogger(__name__)


def parse_class_names(
    add_classes: str | Sequence[str], remove_classes: str | Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return both as lists. Raise if a name is blank, or is in both."""
    added, removed = (
        [names] if isinstance(names, str) else list(names)
        for names in (add_classes, remove_classes)
    )
    if not all(map(str.strip, added + removed)):
        raise EdgecacheError(f"the name of a class must not be blank, got {added + removed}")
    if conflicts := list(match_classes(added, removed)):
        raise EdgecacheError(f"cannot both add and remove {format_truncated_list(conflicts)}")
    return [name.strip() for name in added], removed


def resolve_removed_classes(classes: Sequence[str], names: Sequence[str]) -> set[str]:
    """Return the members of `classes` that `names` stand for."""
    labels = match_classes(names, classes)
    if missing := [name for name in names if name not in labels]:
        raise EdgecacheError(
            f"cannot remove a class that the model lacks: {_describe_names(missing, classes)}"
        )
    removed_classes = {classes[label] for label in labels.values()}
    if removed_classes and (kept_count := len(classes) - len(removed_classes)) < 2:
        raise EdgecacheError(f"at least 2 of the model's classes must remain, got {kept_count}")
    return removed_classes


def select_classes(base: Classifier, removed_classes: Collection[str]) -> Classifier:
    """Return a copy of `base` without `removed_classes`. The other logits do not change."""
    indices = [index for index, name in enumerate(base.classes) if name not in removed_classes]
    config = replace(base.card, classes=[base.classes[index] for index in indices])
    return base.with_head(config, select_rows(base.head, indices))


def log_class_changes(
    old_classes: Sequence[str], requested_classes: Sequence[str], classes: Sequence[str]
) -> None:
    """Log which of the new `requested_classes` are in `classes`, and which are not."""
    final_classes = set(classes)
    if added := [name for name in requested_classes if name in final_classes]:
        log.warning("New classes: %s", _describe_names(added, old_classes))
    if empty := [name for name in requested_classes if name not in final_classes]:
        log.warning(
            "Not added, having no usable drawing or photo: %s", format_truncated_list(empty)
        )


def _describe_names(names: Sequence[str], classes: Sequence[str]) -> str:
    """List `names`, each with the member of `classes` that it may be a misspelling of."""
    descriptions = list(names)
    for index, name in enumerate(names[:_MAX_LISTED_CLASSES]):
        if similar_class := find_similar_class(name, classes):
            descriptions[index] += f" (the model has {similar_class})"
    return format_truncated_list(descriptions, _MAX_LISTED_CLASSES)
