"""Photo edges and sketches as torch data sets, for a custom training loop and model."""

from collections.abc import Sequence
from typing import Any, Literal

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset, get_worker_info

from edgecache.errors import BadImageError, EdgecacheError, EmptySketchError, get_error_reason
from edgecache.models.config import ModelConfig
from edgecache.models.stroke_renderer import StrokeRenderer
from edgecache.rbte.transform import RBTE
from edgecache.runtime.devices import select_device
from edgecache.sources.loading import load_sketches
from edgecache.store import merged
from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache
from edgecache.system.paths import StrPath, as_path, translate_os_errors
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.data.edge_samples import EdgeSamples, Selection
from edgecache.train.data.sample_transform import Transform, contains_rbte
from edgecache.train.data.teacher import choose_teacher
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.recipes.recipe import Recipe, RecipeLike


class RBTEDataset(EdgeSamples, Dataset[tuple[Any, ...]]):
    """A cache's samples as (image, label), with a new augmentation at every access.

    The image is float32 (3, size, size), from 0 to 1.

    Args:
        split: "train", "val", sample indices or a boolean mask. The default is all samples.
        recipe: The recipe whose training inputs to reproduce. The default is the rBTE paper's,
            with edges 1 on 0. Its `photos_per_class` and `keep_fraction` select the training
            photos as in `fit`, unless `split` is indices or a mask.
        teacher: Whether to add a third item, the float32 features that the recipe's teacher
            computed from the photo.
        augment: Whether samples are random. The default is True for every split but "val".
        detectors: The detectors to sample from, instead of the recipe's.
        transform: An `RBTE`, which replaces the recipe's; a `Compose` that contains one, which
            receives the edge map as a PIL image; or any other callable, which receives the image
            tensor.
        seed: Makes the samples reproducible. With loader workers, also seed torch.
        as_bytes: Whether the image is uint8 (1, size, size) with 255 on thin edges, which is a
            twelfth of the data to transfer between processes and to the device.
    """

    @translate_os_errors()
    def __init__(
        self,
        cache: Cache | MergedCache | StrPath,
        *,
        split: Selection = None,
        recipe: RecipeLike | None = None,
        teacher: bool = False,
        augment: bool | None = None,
        detectors: str | Sequence[str] | None = None,
        transform: RBTE | Transform | None = None,
        seed: int | None = None,
        as_bytes: bool = False,
    ) -> None:
        if not isinstance(cache, Cache | MergedCache):
            cache = merged.open(cache)
        recipe = Recipe.load(recipe or Recipe(), **({"detectors": detectors} if detectors else {}))
        rbte = transform if isinstance(transform, RBTE) else recipe.rbte
        super().__init__(cache, split, recipe.select_detectors(cache.detectors), rbte)
        split_name = split if isinstance(split, str) else None
        is_limited = recipe.photos_per_class or recipe.keep_fraction < 1
        if is_limited and (split is None or split_name == "train"):
            selected = np.union1d(_select_training_indices(cache, recipe), cache.split("val"))
            self.indices = np.intersect1d(self.indices, selected)
            self.labels = cache.labels[self.indices]
        self.teacher = choose_teacher(cache, recipe) if teacher else None
        if self.teacher:
            cache.require_entries(self.teacher.entry)
        elif teacher:
            raise EdgecacheError(
                f"teacher=True needs a recipe that has a teacher, got teacher={recipe.teacher}"
            )
        self.augment = split_name != "val" if augment is None else augment
        self.as_bytes, self._renderer = as_bytes, StrokeRenderer(recipe.pen)
        self._custom_transform = None if isinstance(transform, RBTE) else transform
        self._transforms_edge_maps = contains_rbte(self._custom_transform)
        self._entropy = np.random.SeedSequence(seed).entropy
        self._rngs: dict[tuple[int, ...], np.random.Generator] = {}

    def __getitem__(self, position: int) -> tuple[Any, ...]:
        process_rng, index = self._get_process_rng(), int(self.indices[position])
        rng = process_rng if self.augment else None
        if self._custom_transform and self._transforms_edge_maps:
            edge_map = self.cache.edge_map(index, self.sample_detector(rng))
            image = self._custom_transform(Image.fromarray(edge_map))
            image = image if isinstance(image, Tensor) else self._to_tensor(np.array(image))
        else:
            image = self._to_tensor(self.render_sample(position, rng))
            image = self._custom_transform(image) if self._custom_transform else image
        if not self.teacher:
            return image, int(self.labels[position])
        features = self.cache.read_teacher_features(index, self.teacher.entry).astype(np.float32)
        return image, int(self.labels[position]), torch.from_numpy(features)

    def _to_tensor(self, pixels: np.ndarray) -> Tensor:
        if self.as_bytes:
            return torch.from_numpy(np.atleast_3d(pixels).transpose(2, 0, 1))
        return _render_image(pixels, self._renderer)

    def _get_process_rng(self) -> np.random.Generator:
        """Return this process's generator. torch gives each new worker a new seed, and a
        persistent worker keeps its generator, so no epoch repeats another."""
        worker = get_worker_info()
        key = (worker.seed,) if worker else ()
        if key not in self._rngs:
            if worker:  # OpenCV's thread pool does not survive a fork
                cv2.setNumThreads(0)
            seeds = np.random.SeedSequence(self._entropy, spawn_key=key)
            self._rngs[key] = np.random.default_rng(seeds)
        return self._rngs[key]


class SketchDataset(Dataset[tuple[Any, int]]):
    """Labelled sketches as (image, label), rendered like the edges of `RBTEDataset`.

    The image is float32 (3, size, size), from 0 to 1. A sketch without ink gives a blank image,
    and an unreadable file raises `EdgecacheError`.

    Args:
        sketches: Any source that `evaluate` reads.
        classes: The model's class names, in order. Sketches of other classes are left out. The
            default is the sorted classes of `sketches`.
        dataset: The name of the data set in `sketches`, if it is not detected.
        split: The split to read, if `sketches` has splits.
        recipe: The recipe whose stroke style and size to use. The default is the rBTE paper's.
        size: The image side in pixels, instead of the recipe's.
        scale: The fraction of the image that a centered sketch spans. By default a sketch keeps
            its position and size on its canvas.
        transform: Applied to each image tensor.
    """

    @translate_os_errors()
    def __init__(
        self,
        sketches: StrPath,
        *,
        classes: Sequence[str] | None = None,
        dataset: str | None = None,
        split: Literal["train", "test"] = "test",
        recipe: RecipeLike | None = None,
        size: int | None = None,
        scale: float | None = None,
        transform: Transform | None = None,
    ) -> None:
        sketch_set = load_sketches(as_path(sketches), dataset, split=split)
        self.classes = list(classes or sorted(set(sketch_set.sketches.values())))
        recipe = Recipe.load(recipe or Recipe(), **({"test.scales": [scale]} if scale else {}))
        config = create_input_config(self.classes, recipe, size)
        self._sketches = EvaluationSet([sketch_set], config)
        self._view_index = 1 if scale else 0  # view 0 is the uncentered one
        self.labels, self.transform = self._sketches.labels, transform
        self._renderer = StrokeRenderer(config.pen)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, position: int) -> tuple[Any, int]:
        try:
            views = self._sketches.load_views(position)
            pixels = views[min(self._view_index, len(views) - 1)]
        except EmptySketchError:
            pixels = np.zeros((self._sketches.config.size,) * 2, np.uint8)
        except (BadImageError, OSError) as error:
            file = self._sketches.get_file_path(position)
            raise BadImageError(file, get_error_reason(error)) from None
        image = _render_image(pixels, self._renderer)
        return self.transform(image) if self.transform else image, int(self.labels[position])


def create_input_config(classes: Sequence[str], recipe: Recipe, size: int | None) -> ModelConfig:
    """Return a configuration without a backbone, which describes the inputs of a custom model."""
    if size:
        recipe = recipe.replace(rbte={"size": size})  # validates `size`
    return ModelConfig("", list(classes), recipe.rbte.size, pen=recipe.pen, views=recipe.test)


def _select_training_indices(cache: Cache | MergedCache, recipe: Recipe) -> np.ndarray:
    """Return the cache indices that `fit` trains on. For `keep_fraction`, this ranks the photos
    with the recipe's initial network."""
    if recipe.keep_fraction == 1:
        source = CacheBatchSource(cache, recipe, "train")
        return source.limit_per_class(recipe.photos_per_class).samples.indices

    # These import timm, which is slow.
    from edgecache.train.classification.initialization import initialize_training
    from edgecache.train.classification.model_config import create_model_config_for_cache

    teacher = choose_teacher(cache, recipe)
    source = CacheBatchSource(cache, recipe, "train", teacher)
    config = create_model_config_for_cache(cache, recipe, teacher)
    with torch.random.fork_rng([]):
        state = initialize_training(config, recipe, source, select_device(None))
    return state.source.samples.indices


def _render_image(pixels: np.ndarray, renderer: StrokeRenderer) -> Tensor:
    return renderer(torch.from_numpy(pixels)[None])[0].contiguous()
