"""Cases of box coding. They hold their arrays in their own box format."""

import functools

import numpy as np

from tests.cases import Case, numbers, rotated
from tests.reference import box_coder, boxes
from tests.reference import rotated as turned
from tests.support.lazy import tf_roi


def random_boxes(rng, shape):
    """xyxy, on a grid of eighths, so that every format holds the same boxes exactly."""
    low = rng.integers(-80, 800, (*shape, 2)) / 8
    return np.concatenate([low, low + rng.integers(16, 800, (*shape, 2)) / 8], axis=-1)


class CoderCase(Case):
    def __init__(
        self, decodes, rows, anchors, variance=None, dtype="float32", box_format="xyxy", **settings
    ):
        self.decodes, self.dtype = decodes, dtype
        self.settings = {"box_format": box_format, "pairwise": False, "pixel_offset": 0}
        self.settings |= ({"max_log_scale": 4.0} if decodes else {}) | settings
        rows, anchors = numbers.exact_in(dtype, rows), numbers.exact_in(dtype, anchors)
        weights = numbers.exact_in(
            dtype, np.ones(anchors.shape[-1]) if variance is None else variance
        )

        def as_boxes(array):
            return boxes.from_xyxy(array, box_format)

        def as_deltas(array):
            if box_format in boxes.VOLUME_FORMATS:
                return as_boxes(array)
            return array[..., [1, 0, 3, 2]] if "yx" in box_format.replace("xyxy", "") else array

        with np.errstate(all="ignore"):
            given = [
                (as_deltas if decodes else as_boxes)(rows),
                as_boxes(anchors),
                as_deltas(weights),
            ]
            self.inputs = [array.astype(dtype) for array in given[: 2 + (variance is not None)]]
            if self.settings["pairwise"]:
                rows, anchors = rows[..., None, :], anchors[..., None, :, :]
                weights = weights[..., None, :, :] if weights.ndim > 1 else weights
            shared = (rows, anchors, weights, self.settings["pixel_offset"])
            if decodes:
                self.expected = as_boxes(box_coder.decode(*shared, self.settings["max_log_scale"]))
            else:
                self.expected = as_deltas(box_coder.encode(*shared))

    def arguments(self, tensor):
        return [tensor(array, self.dtype) for array in self.inputs]

    def call(self, rows, anchors, variance=None):
        function = tf_roi.decode_boxes if self.decodes else tf_roi.encode_boxes
        return function(rows, anchors, variance=variance, **self.settings)

    def check(self, result):
        assert result.shape == self.expected.shape
        # An edge is a difference, so its error follows the box's largest number.
        finite = np.where(np.isfinite(self.expected), np.abs(self.expected), 0)
        scale = np.maximum(finite.max(axis=-1, keepdims=True), 100 if self.decodes else 1)
        np.testing.assert_allclose(
            result / scale, self.expected / scale, 0, 8 * np.finfo(self.dtype).eps
        )


class RotatedCoderCase(CoderCase):
    def __init__(self, decodes, rows, anchors, dtype, box_format, **options):
        self.decodes, self.dtype, variance = decodes, dtype, np.array([0.1, 0.2, 0.3, 0.4, 0.5])
        self.settings = {"box_format": box_format, "pairwise": True, "pixel_offset": 0} | options
        sign = [1, 1, 1, 1, 1 if "ccw" in box_format else -1]
        if decodes:
            given, found = rows * sign, turned.decode(rows[:, None] * variance, anchors, **options)
            self.expected = boxes.from_xyxy(found, box_format)
        else:
            given = boxes.from_xyxy(rows, box_format)
            self.expected = turned.encode(rows[:, None], anchors, **options) / variance * sign
        self.inputs = [
            x.astype(dtype) for x in (given, boxes.from_xyxy(anchors, box_format), variance)
        ]


def _other_kind(seed):
    rng, (name, box_format, draw) = np.random.default_rng(seed), rotated.kind_of(seed)
    decodes, dtype = seed % 2 == 1, "float64" if seed % 5 == 4 else "float32"
    anchors = draw(rng, (9,))
    rows = rng.standard_normal((5, anchors.shape[-1])) if decodes else draw(rng, (5,))
    if "volume" in name:
        return name, CoderCase(
            decodes, rows, anchors, rng.uniform(0.1, 1, 6), dtype, box_format, pairwise=True
        )
    options = {"anchor_frame": seed % 4 > 1, "swap_edges": seed >= 6}
    return name, RotatedCoderCase(decodes, rows, anchors, dtype, box_format, **options)


# The leading dimensions of the rows and of the anchors, and whether they are paired.
_SHAPES = [
    ((), (), False),
    ((37,), (37,), False),
    ((3, 21), (21,), False),
    ((11, 19), (11, 1), False),
    ((2, 1, 3, 1), (4, 1, 9), False),
    ((1,), (300,), False),
    ((5,), (26,), True),
    ((2, 3), (8,), True),
    ((2, 3), (2, 7), True),
    ((0,), (5,), True),
    ((2, 0), (1,), False),
]


def _random(seed):
    rng = np.random.default_rng(seed)
    decodes, (rows, anchors, pairwise) = seed % 2 == 1, _SHAPES[seed % len(_SHAPES)]
    return CoderCase(
        decodes,
        rng.standard_normal((*rows, 4)) if decodes else random_boxes(rng, rows),
        random_boxes(rng, anchors),
        [None, [0.1, 0.15, 0.2, 0.25], rng.uniform(0.1, 1, (*anchors, 4))][seed % 3],
        "float64" if rng.random() < 0.25 else "float32",
        str(rng.choice(boxes.ALL_FORMATS)),
        pairwise=pairwise,
        pixel_offset=int(rng.integers(2)),
        **({"max_log_scale": [None, 0.3, 4.0][rng.integers(3)]} if decodes else {}),
    )


@functools.cache
def cases():
    odd = [[0, 0, 0, 0], [9, 9, 3, 4], [1, 2, 5, 7], [np.nan, 0, 1, 1], [0, 0, np.inf, 1]]
    deltas = [[0, 0, 100, -200], [np.nan, 0, 0, np.nan], [1, 0, np.inf, -np.inf]]
    return (
        {f"random_{seed}": _random(seed) for seed in range(66)}
        | dict(map(_other_kind, [*range(12), 19]))  # The last has anchor_frame in float64.
        | {
            "degenerate": CoderCase(False, odd, odd, pairwise=True),
            "extreme_deltas": CoderCase(True, deltas, odd[:3], pairwise=True),
        }
    )
