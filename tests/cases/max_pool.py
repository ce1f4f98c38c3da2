"""Cases of max pooling and unpooling. They hold their arrays in their own layout."""

import functools

import numpy as np

from tests.cases import Case, numbers
from tests.reference import pooling
from tests.support.lazy import tf_roi


class _IndexedCase(Case):
    def __init__(self, dtype="float32", index_type="int64", channels_first=False):
        self.dtype, self.index_type, self.channels_first = dtype, index_type, channels_first
        self.data_format = numbers.data_format(channels_first)

    def stored(self, array):
        return numbers.in_layout(array, self.channels_first, array.ndim - 2)

    def random(self, shape):
        return numbers.exact_in(self.dtype, np.random.default_rng(1).standard_normal(shape))


class PoolCase(_IndexedCase):
    def __init__(self, maps, pool_size, strides, padding=(0, 0), ceil_mode=False, **storage):
        super().__init__(**storage)
        self.settings = {
            "pool_size": pool_size,
            "strides": strides,
            "padding": padding,
            "ceil_mode": ceil_mode,
        }
        maps = numbers.exact_in(self.dtype, maps)
        values, indices = pooling.max_pool(maps, **self.settings)
        upstream, gradient = self.random(values.shape), np.zeros(maps.shape)
        for image in range(len(maps)):
            gradient[image] = pooling.add_at(maps.shape[1:], indices[image], upstream[image])
        self.maps, self.values, self.upstream, self.gradient = map(
            self.stored, (maps, values, upstream, gradient)
        )
        self.indices = self.stored(indices).astype(self.index_type)
        self.settings |= {"index_dtype": self.index_type, "data_format": self.data_format}

    def arguments(self, tensor):
        return [tensor(self.maps, self.dtype)]

    def call(self, maps):
        return tf_roi.max_pool_with_mask(maps, **self.settings)

    def check(self, values, indices, gradient):
        np.testing.assert_array_equal(values, self.values, strict=True)
        np.testing.assert_array_equal(indices, self.indices, strict=True)
        numbers.assert_close(gradient, self.gradient, self.dtype)


class UnpoolCase(_IndexedCase):
    def __init__(self, indices, output_size, **storage):
        super().__init__(**storage)
        self.output_size = output_size
        values = self.random(indices.shape)
        upstream = self.random((len(values), *output_size, values.shape[-1]))
        maps, gradient = pooling.max_unpool(values, indices, output_size, upstream)
        self.maps, self.values, self.upstream, self.gradient = map(
            self.stored, (maps, values, upstream, gradient)
        )
        self.indices = self.stored(indices).astype(self.index_type)

    def arguments(self, tensor):
        return [tensor(self.values, self.dtype), tensor(self.indices, self.index_type)]

    def call(self, values, indices):
        return tf_roi.max_unpool(values, indices, self.output_size, data_format=self.data_format)

    def check(self, maps, gradient):
        np.testing.assert_array_equal(maps, self.maps, strict=True)
        np.testing.assert_array_equal(gradient, self.gradient, strict=True)


def _random_storage(seed, rng):
    return {
        "dtype": numbers.DTYPES[seed % 4],
        "index_type": str(rng.choice(["int32", "int64"])),
        "channels_first": bool(rng.random() < 0.3),
    }


def _random_shape(rng, smallest=(1, 1)):
    sides = [int(rng.integers(max(low, 1), 12 if len(smallest) < 3 else 7)) for low in smallest]
    return (int(rng.integers(1, 3)), *sides, int(rng.choice([1, 2, 3, 8, 16, 23, 48, 67, 136])))


def _random_pool(seed, axes=2):
    rng = np.random.default_rng(seed)
    size, strides = rng.integers(1, 5, (2, axes))
    padding = rng.integers(0, size) * (rng.random() < 0.6)
    shape = _random_shape(rng, size - 2 * padding)
    return PoolCase(
        numbers.ties_and_holes(rng, shape) if seed % 3 == 0 else rng.standard_normal(shape),
        tuple(size.tolist()),
        tuple(strides.tolist()),
        "same" if seed % 5 == 0 else tuple(padding.tolist()),
        bool(rng.random() < 0.5),
        **_random_storage(seed, rng),
    )


def _random_unpool(seed, axes=2):
    rng = np.random.default_rng(seed)
    sides = tuple(rng.integers(1, 14, axes).tolist())
    indices = rng.integers(-1, np.prod(sides), _random_shape(rng, (1,) * axes))
    return UnpoolCase(indices, sides, **_random_storage(seed, rng))


def _after_pool(seed):
    """Its windows do not overlap, and some are partial or leave pixels over."""
    rng, axes = np.random.default_rng(seed), (2, 1, 3)[seed % 3]
    sides, size = tuple(rng.integers(5, 12, axes).tolist()), (2 + seed % 2,) * axes
    maps = rng.standard_normal((2, *sides, (8, 3)[seed // 4]))
    indices = pooling.max_pool(maps, size, size, (0,) * axes, seed % 5 < 2)[1]
    indices[rng.random(indices.shape) < 0.1] = -1
    return UnpoolCase(indices, sides, dtype=numbers.DTYPES[seed % 4])


def _sequences_and_volumes(draw, count):
    kinds = {"sequence": 1, "volume": 3}.items()
    return {f"{name}_{seed}": draw(seed, axes) for name, axes in kinds for seed in range(count)}


@functools.cache
def pool_cases():
    rng = np.random.default_rng(0)
    normal, two = rng.standard_normal, (2, 2)
    return (
        {f"random_{seed}": _random_pool(seed) for seed in range(60)}
        | _sequences_and_volumes(_random_pool, 10)
        | {
            "no_images": PoolCase(np.ones((0, 4, 4, 3)), two, two),
            "no_channels": PoolCase(np.ones((2, 4, 4, 0)), two, two, channels_first=True),
            "no_rows": PoolCase(np.ones((2, 0, 4, 3)), two, two, (1, 1)),
            "one_partial_window": PoolCase(normal((1, 1, 1, 4)), two, two, ceil_mode=True),
            "dropped_window": PoolCase(normal((1, 5, 5, 4)), two, two, (1, 1), ceil_mode=True),
            "many_channels_first": PoolCase(
                normal((2, 41, 37, 77)), (3, 3), two, channels_first=True
            ),
        }
    )


@functools.cache
def unpool_cases():
    rng = np.random.default_rng(0)
    near = pooling.max_pool(rng.standard_normal((2, 51, 47, 72)), (3, 3), (2, 2), (1, 1), False)[1]
    return (
        {f"random_{seed}": _random_unpool(seed) for seed in range(24)}
        | _sequences_and_volumes(_random_unpool, 4)
        | {f"after_pool_{seed}": _after_pool(seed) for seed in range(8)}
        | {
            "no_values": UnpoolCase(np.zeros((2, 0, 3, 4), int), (3, 3)),
            "no_images": UnpoolCase(np.zeros((0, 2, 3, 4), int), (3, 3)),
            "all_skipped": UnpoolCase(np.full((1, 2, 3, 4), -1), (3, 3)),
            "one_large_cell": UnpoolCase(rng.integers(0, 900, (2, 1, 1, 4)), (30, 30)),
            "many_bands": UnpoolCase(near, (51, 47)),
            "scattered": UnpoolCase(rng.integers(0, 90 * 80, (1, 30, 30, 48)), (90, 80)),
        }
    )
