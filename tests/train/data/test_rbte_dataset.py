import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from skimage.filters import threshold_otsu
from torch.utils.data import DataLoader, Subset, default_collate
from torchvision import transforms

import edgecache
from edgecache import EdgecacheError, Recipe
from edgecache.rbte.transform import RBTEParams
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.engine.batches import BatchIndices
from tests.support import (
    compute_correlation,
)


def load_epoch(loader):
    return torch.cat([edges for edges, _ in loader])


def compute_changed_fraction(first, second):
    return (first != second).flatten(1).any(1).float().mean()


def darken_red(samples):
    edges, labels = default_collate(samples)
    edges.numpy()[:, 0] /= 2
    return edges, labels


def test_sample_has_three_equal_binary_channels(cache):
    dataset = edgecache.RBTEDataset(cache, seed=0)
    edges, label = dataset[59]
    assert (len(dataset), label) == (60, 5)
    assert (edges.shape, edges.dtype) == ((3, 224, 224), torch.float32)
    assert edges.unique().tolist() == [0, 1]
    assert torch.equal(edges[0], edges[2])


def test_seed_reproduces_samples_and_each_access_differs(cache):
    first, repeated, other = (edgecache.RBTEDataset(cache, seed=seed) for seed in (0, 0, 1))
    sample = first[0][0]
    assert torch.equal(sample, repeated[0][0])
    assert not torch.equal(sample, other[0][0])
    assert not torch.equal(sample, first[0][0])


def test_splits_are_stratified_and_disjoint(cache):
    training, validation = (edgecache.RBTEDataset(cache, split=name) for name in ("train", "val"))
    assert sorted([*training.indices, *validation.indices]) == list(range(60))
    assert validation.labels.tolist() == list(range(6))


def test_detectors_are_sampled_uniformly(cache, monkeypatch):
    dataset, sampled_detectors = edgecache.RBTEDataset(cache, seed=0), []
    monkeypatch.setattr(
        dataset.cache,
        "edge_map",
        lambda _, name: sampled_detectors.append(name) or np.zeros((4, 4), np.uint8),
    )
    for _ in range(900):
        dataset[0]
    assert [sampled_detectors.count(name) for name in ("se", "hed", "bdcn")] == pytest.approx(
        [300] * 3, abs=45
    )


@pytest.mark.parametrize(
    ("method", "persistent"),
    # "forkserver" pickles the data set as "spawn" does, without importing torch in each worker.
    [("fork", False), ("fork", True), ("forkserver", True)],
)
def test_samples_differ_between_workers_and_epochs(cache, method, persistent):
    dataset = edgecache.RBTEDataset(cache, seed=0)
    dataset[0]
    loader = DataLoader(
        Subset(dataset, [0] * 8),
        4,
        num_workers=2,
        multiprocessing_context=method,
        persistent_workers=persistent,
        timeout=120,
    )
    first, second = load_epoch(loader), load_epoch(loader)
    assert first.flatten(1).any(1).all()
    assert compute_changed_fraction(first, second) == 1
    assert compute_changed_fraction(first[:4], first[4:]) == 1  # the two workers


def test_canny_is_computed_from_stored_photo(cache):
    dataset = edgecache.RBTEDataset(cache, detectors=["canny"], seed=0)
    edge_fractions = [dataset[index][0].mean() for index in range(20)]
    assert 0.001 < min(edge_fractions) < max(edge_fractions) < 0.2


def test_cache_with_missing_shard_is_rejected(cache_copy):
    (cache_copy / "shard_003.h5").unlink()
    with pytest.raises(EdgecacheError, match="shard_003"):
        edgecache.RBTEDataset(cache_copy)


def test_as_bytes_equals_float_sample(cache):
    float_image, byte_image = (
        edgecache.RBTEDataset(cache, seed=0, as_bytes=b)[3][0] for b in (False, True)
    )
    assert (byte_image.shape, byte_image.dtype) == ((1, 224, 224), torch.uint8)
    assert torch.equal(float_image, (byte_image / 255).expand(3, -1, -1))


def test_mean_otsu_threshold_is_computed_on_training_split(cache):
    transform = edgecache.RBTE(64, fixed_threshold="mean-otsu")
    dataset = edgecache.RBTEDataset(cache, split="val", detectors=["hed"], transform=transform)
    maps = (dataset.cache.edge_map(index, "hed") for index in dataset.cache.split("train"))
    expected = np.mean(
        [threshold_otsu(transform.compute_nms_map(edge_map, RBTEParams())) for edge_map in maps]
    )
    assert dataset.transform.fixed_threshold == pytest.approx(expected)


def test_rgb_detector_returns_photo(cache, synthetic_dataset):
    dataset = edgecache.RBTEDataset(cache, detectors=["rgb"], transform=edgecache.RBTE(96))
    with Image.open(synthetic_dataset / dataset.cache.paths[0]) as photo:
        expected = ImageOps.pad(photo, (96, 96))
    assert compute_correlation(dataset.render_sample(0, None), expected) > 0.95
    assert dataset[0][0].shape == (3, 96, 96)


def test_split_accepts_mask_or_indices(cache):
    opened_cache = edgecache.open(cache)
    for split in (
        opened_cache.labels == 1,
        list(range(10, 20)),
        torch.arange(10, 20),
        range(10, 20),
    ):
        dataset = edgecache.RBTEDataset(opened_cache, split=split, detectors="hed")
        assert (dataset.indices.tolist(), dataset.detectors) == (list(range(10, 20)), ["hed"])
    for split in ([60], [0.5], np.ones(59, bool), 3):
        with pytest.raises(EdgecacheError, match="split must be"):
            edgecache.RBTEDataset(opened_cache, split=split)


def test_validation_split_is_not_augmented_by_default(cache):
    dataset = edgecache.RBTEDataset(cache, split="val")
    expected = edgecache.RBTE().apply(
        dataset.cache.edge_map(dataset.indices[0], "hed"), RBTEParams()
    )
    assert np.array_equal(255 * dataset[0][0][0], expected)
    assert not torch.equal(
        edgecache.RBTEDataset(cache, split="val", augment=True)[0][0], dataset[0][0]
    )


@pytest.mark.parametrize("collate", [None, darken_red])
@pytest.mark.parametrize("options", [{}, {"recipe": "edges-only"}, {"detectors": "rgb"}])
def test_worker_batch_equals_main_process_batch(cache_with_extras, options, collate):
    dataset = edgecache.RBTEDataset(cache_with_extras, split=range(6), augment=False, **options)
    main_batches, worker_batches = (
        list(DataLoader(dataset, 4, num_workers=n, collate_fn=collate)) for n in (0, 1)
    )
    assert torch.equal(load_epoch(main_batches), load_epoch(worker_batches))
    batch, _ = worker_batches[0]
    assert type(batch) is torch.Tensor and batch.is_contiguous()


def test_recipe_samples_match_training_batches(cache_with_extras):
    recipe = Recipe.load(
        "sketch-free", backbone="test_resnet", teacher="test_resnet", pretrained=False
    )
    dataset = edgecache.RBTEDataset(cache_with_extras, recipe=recipe, teacher=True, augment=False)
    image, label, features = dataset[7]
    batch = CacheBatchSource(dataset.cache, recipe, dataset.indices).load_batch(
        BatchIndices(np.array([7]))
    )
    assert (image[0][batch.inputs[0] > 0] < 0.5).all() and image.median() == 1
    assert (image.shape[1], label) == (recipe.rbte.size, batch.labels[0])
    assert np.array_equal(
        features, dataset.cache.read_teacher_features(dataset.indices[7], "test_resnet")
    )


def test_transform_accepts_callable_or_compose(cache):
    original, inverted = (
        edgecache.RBTEDataset(cache, seed=0, transform=t)[0][0] for t in (None, lambda x: 1 - x)
    )
    assert torch.equal(inverted, 1 - original)
    steps = [edgecache.RBTE(64), transforms.RandomVerticalFlip(), transforms.ToTensor()]
    dataset = edgecache.RBTEDataset(cache, detectors="hed", transform=transforms.Compose(steps))
    samples = [(torch.manual_seed(seed), dataset[0][0])[1] for seed in (0, 0, 1)]
    assert (samples[0].shape, samples[0].unique().tolist()) == ((1, 64, 64), [0, 1])
    assert [torch.equal(samples[0], other) for other in samples[1:]] == [True, False]


def test_dataset_applies_photo_selection_of_recipe(cache, demo_run):
    def load_dataset(split, **settings):
        recipe = edgecache.Recipe.load(demo_run / "recipe.yaml", start_from=demo_run, **settings)
        return edgecache.RBTEDataset(cache, split=split, recipe=recipe)

    capped = load_dataset("train", photos_per_class=4)
    filtered = load_dataset("train", photos_per_class=4, keep_fraction=0.5)
    assert np.bincount(capped.labels).tolist() == [4] * 6
    assert np.bincount(filtered.labels).tolist() == [2] * 6
    assert set(filtered.indices) < set(capped.indices)
    assert [len(load_dataset(s, photos_per_class=4)) for s in (None, "val", range(9))] == [30, 6, 9]
