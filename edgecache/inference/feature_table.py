"""The photo features of a cache in memory, at one byte per value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edgecache.errors import EdgecacheError
from edgecache.runtime.jit import fastmath_kernel
from edgecache.store.footer import read_stored_checksum
from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache
from edgecache.store.shard import read_metadata

_MAX_CODE = 255
# A photo at the mean has no direction. With this squared distance as the minimum, it scores 0.
_MIN_SQUARED_NORM = 1e-4


@fastmath_kernel
def _multiply_codes(codes: np.ndarray, weights: np.ndarray, products: np.ndarray) -> None:
    """Set `products` (queries, rows) to `weights @ codes.T`, without a float copy of `codes`."""
    for row in range(len(codes)):
        for query in range(len(weights)):
            total = np.float32(0)
            for column in range(codes.shape[1]):
                total += np.float32(codes[row, column]) * weights[query, column]
            products[query, row] = total


@dataclass(frozen=True)
class FeatureBlock:
    """The unit-length features of one shard, quantized as `offsets + scales * codes`."""

    paths: list[str]
    codes: np.ndarray  # uint8 (rows, width)
    offsets: np.ndarray  # float32 (width,)
    scales: np.ndarray  # float32 (width,)
    squared_norms: np.ndarray  # float32 (rows,): of the dequantized rows

    @classmethod
    def from_features(cls, paths: list[str], features: np.ndarray) -> "FeatureBlock":
        values = features.astype(np.float32)
        values /= np.sqrt(np.einsum("ij,ij->i", values, values)).clip(1e-12)[:, None]
        offsets = values.min(0)
        scales = (values.max(0) - offsets).clip(1e-12) / _MAX_CODE
        values -= offsets
        values /= scales
        codes = values.round(out=values).astype(np.uint8)
        values *= scales
        values += offsets
        return cls(paths, codes, offsets, scales, np.einsum("ij,ij->i", values, values))

    def multiply(self, vectors: np.ndarray) -> np.ndarray:
        """Return the dot products (count, rows) of the float32 `vectors` with the features."""
        products = np.empty((len(vectors), len(self.codes)), np.float32)
        _multiply_codes(self.codes, np.ascontiguousarray(vectors * self.scales), products)
        return products + (vectors @ self.offsets)[:, None]

    def sum_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the float64 sum (width,) of the features in `rows`."""
        code_sums = self.codes[rows].sum(0, np.uint32)
        return code_sums * self.scales.astype(np.float64) + len(rows) * self.offsets


class FeatureTable:
    """A snapshot of the features in the teacher `entry` of `cache`, in the cache's sample order.

    `blocks` are those of an earlier snapshot, by shard checksum; their shards are not read again.
    """

    def __init__(
        self,
        cache: Cache | MergedCache,
        entry: str,
        blocks: Mapping[str, FeatureBlock] | None = None,
    ) -> None:
        self.cache, self.blocks = cache, dict[str, FeatureBlock]()
        # The shards with samples, in order: the checksum, the member and its first sample's index.
        self._shards: list[tuple[str, Cache, int]] = []
        for member in cache.members:
            for shard_index, checksum in enumerate(member.index.checksums.values()):
                if member.index.counts[shard_index]:
                    block = (blocks or {}).get(checksum)
                    self.blocks[checksum] = block or _read_block(member, shard_index, entry)
                    start = member.get_shard_slice(shard_index).start
                    self._shards.append((checksum, member, start))
        self._ordered_blocks = [self.blocks[checksum] for checksum, *_ in self._shards]
        self._starts = np.cumsum([0, *(len(block.paths) for block in self._ordered_blocks)])
        # The position of each sample in the concatenated blocks.
        self._positions = np.arange(len(cache))
        if isinstance(cache, MergedCache):
            self._positions = cache.get_flat_indices()
        self.mean = self._compute_mean()
        squared_norms = self._concatenate([b.squared_norms for b in self._ordered_blocks])
        squared_norms += self.mean @ self.mean - 2 * self._multiply(self.mean[None])[0]
        self._inverse_norms = squared_norms.clip(_MIN_SQUARED_NORM) ** -0.5

    def compute_similarities(self, queries: np.ndarray, center: bool = True) -> np.ndarray:
        """Return the cosine similarities (queries, samples) to the float32 unit vectors `queries`.

        With `center`, `mean` is first subtracted from every photo's features.
        """
        similarities = self._multiply(queries)
        if center:
            similarities -= (queries @ self.mean)[:, None]
            similarities *= self._inverse_norms
        return similarities

    def locate_sample(self, index: int) -> tuple[Cache, int, str]:
        """Return the member cache of sample `index`, its index there, and its relative path."""
        position = int(self._positions[index])
        block_index = int(np.searchsorted(self._starts, position, "right")) - 1
        checksum, member, start = self._shards[block_index]
        row = position - int(self._starts[block_index])
        return member, start + row, self.blocks[checksum].paths[row]

    def _multiply(self, vectors: np.ndarray) -> np.ndarray:
        return self._concatenate([block.multiply(vectors) for block in self._ordered_blocks])

    def _concatenate(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Join one array for each block along the last axis, and select the cache's samples."""
        joined = np.concatenate(arrays, -1)
        return joined[..., self._positions] if isinstance(self.cache, MergedCache) else joined

    def _compute_mean(self) -> np.ndarray:
        positions = np.sort(self._positions)
        groups = np.split(positions, np.searchsorted(positions, self._starts[1:-1]))
        sums = [
            block.sum_rows(group - start)
            for block, group, start in zip(self._ordered_blocks, groups, self._starts, strict=False)
        ]
        return (np.sum(sums, 0) / len(positions)).astype(np.float32)


def _read_block(cache: Cache, shard_index: int, entry: str) -> FeatureBlock:
    shard = cache.shards[shard_index]
    features = cache.read_shard_rows(shard_index, entry).view("<f2")
    paths = read_metadata(shard).paths
    if read_stored_checksum(shard) != cache.index.checksums[shard.name]:
        raise EdgecacheError(f"{shard} was rewritten while its features were read. Try again.")
    return FeatureBlock.from_features(paths, features)
