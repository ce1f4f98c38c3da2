"""Cases of grid sampling and deformable attention. Their positions are exact in float32."""

import dataclasses
import functools
import itertools
import math

import numpy as np

from harness import settings
from tests.cases import Case, memo, numbers
from tests.reference import sampling
from tests.support.lazy import tf_roi

MODES, PADDINGS = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")
UNITS = ("signed", "relative", "pixels")


def _values(seed, shape):
    """Exact in every float type."""
    return np.random.default_rng(seed).integers(-64, 65, shape) / 32


class _SampleCase(Case):
    """Its second argument holds the points and any weights."""

    map_sizes = ()

    @property
    def real(self):
        return np.dtype(numbers.real_type(self.dtype)).name

    def check(self, sums, of_values):
        for found, wanted in zip((sums, of_values), self.expected[:2], strict=True):
            numbers.assert_close(found, wanted, self.dtype)

    def check_positions(self, *gradients):
        for found, wanted in zip(gradients, self.expected[2:], strict=True):
            numbers.assert_close(found, wanted, self.real)


@dataclasses.dataclass
class GridCase(_SampleCase):
    features: np.ndarray  # With channels last.
    grid: np.ndarray
    settings: dict
    channels_first: bool = False
    dtype: str = "float32"

    def _in_layout(self, array):
        return numbers.in_layout(array, self.channels_first, array.ndim - 2)

    def _upstream(self):
        return _values(1, (*self.grid.shape[:-1], self.features.shape[-1]))

    @property
    def upstream(self):
        return self._in_layout(self._upstream())

    @property
    def _all_settings(self):
        return self.settings | {"data_format": numbers.data_format(self.channels_first)}

    @property
    def attributes(self):
        return settings.sampling.grid_attributes(**self._all_settings)

    def arguments(self, tensor):
        return [tensor(self._in_layout(self.features), self.dtype), [tensor(self.grid, self.real)]]

    def call(self, features, positions):
        return tf_roi.grid_sample(features, *positions, **self._all_settings)

    @memo.shared_property
    def expected(self):
        *maps, of_grid = sampling.grid_sample(
            self.features, self.grid, self._upstream(), **self.settings
        )
        return *map(self._in_layout, maps), of_grid


@dataclasses.dataclass
class AttentionCase(_SampleCase):
    values: np.ndarray
    points: np.ndarray  # [B, Q, M, N, 2]
    weights: np.ndarray
    sizes: list
    counts: list
    mode: str = "bilinear"
    dtype: str = "float32"

    @property
    def map_sizes(self):
        return self.sizes

    @property
    def upstream(self):
        return _values(1, (*self.points.shape[:2], math.prod(self.values.shape[2:])))

    @property
    def _settings(self):
        counts = None if len(set(self.counts)) == 1 else self.counts
        return {"points_per_level": counts, "mode": self.mode}

    @property
    def attributes(self):
        return settings.sampling.attention_attributes(**self._settings)

    def _as_given(self, array):
        """With an axis for the levels, if they have as many points each."""
        if self._settings["points_per_level"]:
            return array
        return array.reshape(*array.shape[:3], len(self.sizes), self.counts[0], *array.shape[4:])

    def arguments(self, tensor):
        positions = [tensor(self._as_given(x), self.real) for x in (self.points, self.weights)]
        return [tensor(self.values, self.dtype), positions]

    def call(self, values, positions):
        own = self._settings | {"map_sizes": self.sizes}
        return tf_roi.deformable_attention(values, *positions, **own)

    @memo.shared_property
    def expected(self):
        sums, of_values, *others = sampling.deformable_attention(
            self.values,
            self.points,
            self.weights,
            self.upstream,
            self.sizes,
            self.counts,
            self.mode,
        )
        return sums, of_values, *map(self._as_given, others)


def scattered(shape, points, seed=0, channels_first=False, dtype="float32", **settings):
    """Points lie up to two maps away. Many lie on a pixel, between two, or on the border."""
    rng, sides = np.random.default_rng([seed, 2]), np.array(shape[-2:0:-1])
    settings = {"mode": "bilinear", "units": "signed"} | settings
    size = (shape[0], *points, len(sides))
    grid = rng.uniform(-1, 1, size) * rng.choice([1.1, 1.1, 5], size)
    grid = {"signed": grid, "relative": (grid + 1) / 2, "pixels": (grid + 1) / 2 * sides}
    step = rng.choice([2.0**-10, 2.0**-10, 0.25, 0.5], size)
    grid = np.round(grid[settings["units"]] / step) * step
    return GridCase(_values(seed, shape), grid, settings, channels_first, dtype)


def inside(channels, **settings):
    """No point is near the border, and one is beside the last pixel."""
    case = scattered((2, 6, 7, channels), (141,), units="relative", **settings)
    case.grid[:] = np.random.default_rng(channels).integers(200, 824, case.grid.shape) / 1024
    case.grid[:, 127] = 7 / 8
    return case


def attention(images, queries, heads, depth, sizes, counts, seed=0, **more):
    rng, rows = np.random.default_rng([seed, 3]), (images, queries, heads, sum(counts))
    values = _values(seed, (images, sum(map(math.prod, sizes)), heads, depth))
    step = rng.choice([2.0**-10, 2.0**-10, 0.125], (*rows, 2))
    points = np.round(rng.uniform(-0.3, 1.3, step.shape) / step) * step
    return AttentionCase(values, points, _values(seed + 2, rows), sizes, counts, **more)


def _random(seed):
    """The first eight have each type, with channels that fill 16 bytes and that do not."""
    rng = np.random.default_rng([seed, 1])
    channels = [(16, 2, 32, 8), (3, 5, 1, 7)][seed // 4 % 2][seed % 4] + 8 * (seed // 8)
    dtype = numbers.DTYPES[(seed + 2) % 4]
    if seed % 3 == 1:
        levels = int(rng.integers(1, 4))
        sizes = [tuple(size) for size in rng.integers(1, 9, (levels, 2)).tolist()]
        counts = rng.integers(1, 5, 1 if seed % 2 else levels) * np.ones(levels, int)
        own = {"mode": "discrete" if seed % 9 == 4 else "bilinear", "dtype": dtype}
        return attention(2, 5, seed % 4 + 1, channels, sizes, counts.tolist(), seed, **own)
    sides = rng.integers(1, 10, 3 if seed % 6 == 5 else 2).tolist()
    own = {
        "mode": str(rng.choice(MODES[: 5 - len(sides)])) if seed > 3 else "bilinear",
        "padding_mode": str(rng.choice(PADDINGS)),
        "units": str(rng.choice(UNITS)),
        "align_corners": bool(rng.integers(2)),
    }
    points = [(3, 4), (11,), (2, 1, 3), (5, 2), ()][seed % 5]
    return scattered((2, *sides, channels), points, seed, seed % 4 == 2, dtype, **own)


def _far_away(mode, padding_mode):
    case = scattered((1, 3, 4, 2), (6,), mode=mode, padding_mode=padding_mode)
    case.grid[0, :, 0] = [np.inf, -np.inf, 3e38, -1e9, 100_001.25, -65_536.5]
    return case


@functools.cache
def cases():
    rules = itertools.product(MODES, PADDINGS, (False, True))
    pyramid = [(6, 8), (3, 4), (1, 2)]
    return (
        {f"random_{seed}": _random(seed) for seed in range(16)}
        | {
            f"{mode}_{padding}{'_aligned' * aligned}": scattered(
                (1, 4, 8, 1), (90,), mode=mode, padding_mode=padding, align_corners=aligned
            )
            for mode, padding, aligned in rules
        }
        | {f"far_{mode}_{x}": _far_away(mode, x) for mode, x in zip(MODES, PADDINGS, strict=True)}
        | {
            "far_bilinear_reflection": _far_away("bilinear", "reflection"),
            "volume": scattered((1, 3, 4, 5, 2), (40,), padding_mode="reflection"),
            "many_points": scattered((1, 5, 7, 3), (20, 30)),
            "four_channels": scattered((3, 3, 2, 4), (21,)),
            "inside": inside(3),
            "one_column": scattered((2, 3, 1, 2), (21,)),
            "many_channels_first": scattered((1, 70, 60, 72), (3,), channels_first=True),
            "wide_pixels": scattered((1, 2, 3, 255), (4,)),
            "no_points": scattered((2, 3, 4, 2), (0,)),
            "no_channels": scattered((2, 3, 4, 0), (3,)),
            "empty_map": scattered((2, 0, 4, 2), (3,), padding_mode="border"),
            "reread_pixels": attention(1, 24, 2, 8, pyramid, [3, 6, 3]),
            "long_rows": attention(1, 2, 2, 4, pyramid, [290, 0, 7]),
            "many_levels": attention(1, 2, 1, 4, [(1, 2), (2, 1)] * 17, [1] * 34),
            "no_queries": attention(2, 0, 2, 4, pyramid, [2] * 3),
            "no_points_of_a_query": attention(2, 3, 2, 4, pyramid, [0] * 3),
        }
    )
