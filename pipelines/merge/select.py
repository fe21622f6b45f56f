"""Selecting and relabelling the samples of a merged cache."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.pipelines.merge.class_map import ClassMap
from edgecache.sources.class_sampling import SamplesByClass
from edgecache.sources.classes import find_canonical_spellings, match_classes
from edgecache.store.base import SketchSource
from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache
from edgecache.store.shard import VALIDATION_SPLIT

log = logging.getLogger(__name__)


class _MemberClass(NamedTuple):
    """One class of one member cache."""

    member_index: int
    sample_indices: np.ndarray  # into that member


def merge_caches(
    members: Sequence[Cache],
    path: Path,
    class_map: ClassMap,
    cap: int | None = None,
    sketch_sources: Sequence[SketchSource] = (),
) -> MergedCache:
    """Join the classes that `class_map` gives the same name, without saving the result.

    Each merged class keeps all its validation photos and at most `cap` training photos.
    """
    for member_path, count in Counter(member.path.resolve() for member in members).items():
        if count > 1:
            raise EdgecacheError(f"the cache {member_path} is named twice")
    for member in members:
        member.require_labels()
    groups = _group_classes(members, class_map)
    if not groups:
        datasets = ", ".join(member.header.dataset for member in members)
        raise EdgecacheError(f"the class map lists no class of these caches ({datasets})")
    classes, rows = sorted(groups), []
    for label, name in enumerate(classes):
        group = groups[name]
        validation_masks = [members[m].splits[indices] == VALIDATION_SPLIT for m, indices in group]
        quotas = allocate_quotas([int((~mask).sum()) for mask in validation_masks], cap)
        for (member_index, indices), mask, quota in zip(
            group, validation_masks, quotas, strict=True
        ):
            training_indices = np.random.default_rng(0).permutation(indices[~mask])[:quota]
            selected = np.sort(np.concatenate([training_indices, indices[mask]]))
            rows.append(np.column_stack(np.broadcast_arrays(member_index, selected, label)))
    table = np.concatenate(rows).astype(np.int32)
    member_sources = [source for member in members for source in member.sketch_sources]
    return MergedCache(
        path,
        members,
        sample_indices=table[:, :2],
        labels=table[:, 2],
        classes=classes,
        aliases=class_map.aliases,
        sketch_sources=list(dict.fromkeys([*member_sources, *sketch_sources])),
    )


def allocate_quotas(available_counts: Sequence[int], cap: int | None) -> list[int]:
    """Divide `cap` as evenly as possible, with no quota above its value in `available_counts`."""
    quotas = list(available_counts)
    remaining = sum(available_counts) if cap is None else cap
    for rank, index in enumerate(np.argsort(available_counts, kind="stable")):
        quotas[index] = min(available_counts[index], remaining // (len(quotas) - rank))
        remaining -= quotas[index]
    return quotas


def _group_classes(members: Sequence[Cache], class_map: ClassMap) -> dict[str, list[_MemberClass]]:
    """Return, for each merged class name, the member classes that supply its photos."""
    named_classes = []
    for member_index, member in enumerate(members):
        member.require_entries()
        dataset = member.header.dataset
        listed = class_map.aliases.get(dataset, {})
        if missing := sorted(set(listed) - set(match_classes(listed, member.classes))):
            names = format_truncated_list(missing)
            log.warning("In the class map and not in %s: %s", member.path, names)
        merged_names = class_map.map_class_names(dataset, member.classes)
        indices_by_label = SamplesByClass.from_labels(member.labels, member.split(None)).to_dict()
        named_classes += [
            (merged_names[member.classes[label]], _MemberClass(member_index, indices))
            for label, indices in indices_by_label.items()
            if member.classes[label] in merged_names
        ]
    groups = defaultdict(list)
    spellings = find_canonical_spellings(name for name, _ in named_classes)
    for name, member_class in named_classes:
        groups[spellings[name]].append(member_class)
    datasets = [member.header.dataset for member in members]
    if class_map.aliases and class_map.aliases.keys().isdisjoint(datasets):
        raise EdgecacheError(
            f"the class map is for {format_truncated_list(list(class_map.aliases))}, "
            f"and these caches are of {format_truncated_list(datasets)}"
        )
    # Data sets that are not in `photos_from` share the last rank.
    ranks = [[*class_map.photos_from, dataset].index(dataset) for dataset in datasets]
    for group in groups.values():
        best_rank = min(ranks[member_index] for member_index, _ in group)
        group[:] = [item for item in group if ranks[item.member_index] == best_rank]
    return dict(groups)
