"""Cases of box_iou."""

import dataclasses
import functools
import itertools

import numpy as np

from tests.cases import Case, rotated
from tests.cases.box_coder import random_boxes
from tests.reference import boxes as formats
from tests.reference import detection
from tests.support.lazy import tf_roi

MODES = ["iou", "ioa", "ios", "giou", "diou", "ciou"]


@dataclasses.dataclass
class OverlapCase(Case):
    boxes: np.ndarray  # xyxy
    others: np.ndarray
    mode: str = "iou"
    pairwise: bool = True
    box_format: str = "xyxy"
    dtype: str = "float32"
    has_gradient: bool = False

    @property
    def settings(self):
        return {"box_format": self.box_format, "pairwise": self.pairwise, "mode": self.mode}

    @property
    def inputs(self):
        return [formats.from_xyxy(x, self.box_format) for x in (self.boxes, self.others)]

    def _pairs(self):
        if self.pairwise:
            return np.broadcast_arrays(self.boxes[..., None, :], self.others[..., None, :, :])
        return np.broadcast_arrays(self.boxes, self.others)

    @functools.cached_property
    def expected(self):
        return detection.overlap(*(x.astype(self.dtype) for x in self._pairs()), self.mode)

    @property
    def upstream(self):
        if self.has_gradient:
            return np.random.default_rng(1).integers(-8, 9, self.expected.shape) / 8

    def gradient_of_pairs(self, side):
        """Central differences, in the case's format and before any sum."""
        pairs, slopes = self._pairs(), []
        units = np.eye(self.boxes.shape[-1])
        weight = detection.ciou_weight(*pairs) if self.mode == "ciou" else None
        for step in 1e-6 * units:
            after, before = (
                detection.overlap(
                    *(x + sign * step * (i == side) for i, x in enumerate(pairs)), self.mode, weight
                )
                for sign in (1, -1)
            )
            slopes.append((after - before) / 2e-6 * self.upstream)
        return np.stack(slopes, -1) @ np.linalg.inv(formats.from_xyxy(units, self.box_format)).T

    def check_gradient(self, found, expected):
        noise = 1e-7 if self.dtype == "float64" else 1e-5
        np.testing.assert_allclose(found, expected, 0, noise * np.abs(expected).max(initial=0.1))

    def arguments(self, tensor):
        return [tensor(array, self.dtype) for array in self.inputs]

    def call(self, boxes, others):
        return tf_roi.box_iou(boxes, others, **self.settings)

    def check(self, result, gradient=None):
        assert result.shape == self.expected.shape
        is_exact = self.mode in MODES[:3]
        noise = 0 if is_exact else 8 * np.finfo(self.dtype).eps
        if self.boxes.shape[-1] > 4:  # Products and sums then round in another order.
            noise = 64 * np.finfo(self.dtype).eps
        np.testing.assert_allclose(result, self.expected, 0, noise)
        if gradient is not None:
            expected = self.gradient_of_pairs(0)
            expected = expected.sum(-2) if self.pairwise else expected
            expected = expected.sum(tuple(range(expected.ndim - self.boxes.ndim)))
            copied = tuple(axis for axis, size in enumerate(self.boxes.shape) if size == 1)
            self.check_gradient(gradient, expected.sum(copied, keepdims=True))


# The leading dimensions of both inputs, and whether they are paired.
_SHAPES = [
    ((5,), (37,), True),
    ((37,), (37,), False),
    ((2, 3), (2, 19), True),
    ((3, 21), (21,), False),
    ((2, 1, 4), (3, 9), True),
    ((), (), False),
    ((11, 1), (11, 19), False),
    ((70,), (2, 1), True),
    ((0,), (5,), True),
    ((2, 3), (0,), True),
    ((0, 3), (1, 2), True),
]


def _random(seed):
    rng = np.random.default_rng(seed)
    first, second, pairwise = _SHAPES[seed % len(_SHAPES)]
    # No edge of one box then lies on one of another, where there is no derivative.
    return OverlapCase(
        random_boxes(rng, first),
        random_boxes(rng, second) + 1 / 16,
        MODES[seed % len(MODES)],
        pairwise,
        str(rng.choice(formats.ALL_FORMATS)),
        "float64" if seed % 4 == 3 else "float32",
        has_gradient=seed >= 10,
    )


def _never_flat(rng, shape):
    """Cuboids. A side of 0 has no derivative, so those are inverted instead."""
    boxes = rotated.random_cuboids(rng, shape)
    boxes[..., 3:] -= boxes[..., 3:] == boxes[..., :3]
    return boxes


def _other_kind(seed):
    rng, (name, box_format, draw) = np.random.default_rng(seed), rotated.kind_of(seed)
    draw = _never_flat if "volume" in name else draw
    first, second, pairwise = _SHAPES[seed % 9]
    mode, dtype = (
        MODES[seed // 3 % (4 if "volume" in name else 3)],
        ("float32", "float64")[seed % 4 == 3],
    )
    return name, OverlapCase(
        draw(rng, first), draw(rng, second) + 1 / 16, mode, pairwise, box_format, dtype, seed >= 3
    )


def _gradients_of_every_kind():
    """Each has a kernel of its own on a GPU. The long lists take several tasks on a CPU."""
    rng = np.random.default_rng(1)
    kinds = [
        ("xyxy", random_boxes, "ciou"),
        ("center_xywhr_rad_cw", rotated.random_boxes, "iou"),
        ("zyxzyx", _never_flat, "giou"),
    ]
    for (box_format, draw, mode), dtype, pairwise in itertools.product(
        kinds, ("float32", "float64"), (False, True)
    ):
        boxes, others = draw(rng, (2, 3) if pairwise else (2, 140)), draw(rng, (140,)) + 1 / 16
        name = f"long_{box_format}_{dtype}_{'pairwise' if pairwise else 'rows'}"
        yield name, OverlapCase(boxes, others, mode, pairwise, box_format, dtype, has_gradient=True)


def _odd_figures():
    turned = [
        [2, 2, 4, 2, 30],
        [2, 2, 0, 2, 0],
        [2, 2, -4, -2, 0],
        [2, 2, 2, 4, 120],
        [1, 1, 1, 1, np.nan],
        [1, 1, -np.inf, 1, 0],
    ]
    cuboids = [[0, 0, 0, 2, 2, 2], [0, 0, 2, 2, 2, 0], [1, 1, 1, 2, 2, 1], [0, 0, np.nan, 1, 1, 1]]
    for name, boxes, box_format in [
        ("rotated", turned, "center_xywhr_deg_cw"),
        ("volume", cuboids, "xyzxyz"),
    ]:
        for mode in MODES[:3]:
            yield (
                f"odd_{name}_{mode}",
                OverlapCase(np.array(boxes), np.array(boxes), mode, True, box_format),
            )


@functools.cache
def cases():
    rng = np.random.default_rng(0)
    odd = np.array(
        [
            [3, 3, 3, 3],
            [0, 0, 2, 2],
            [4, 0, 2, 2],
            [9, 9, 3, 4],
            [1, 1, 1, 5],
            [2, 0, 4, 2],
            [np.nan, 0, 1, 1],
            [0, 0, np.inf, 1],
            [0, -np.inf, 1, 1],
        ]
    )
    few, many = random_boxes(rng, (3,)), random_boxes(rng, (1100,)) + 1 / 16
    return (
        {f"random_{seed}": _random(seed) for seed in range(66)}
        | {f"degenerate_{mode}": OverlapCase(odd, odd, mode) for mode in MODES}
        | dict([*map(_other_kind, range(24)), *_odd_figures(), *_gradients_of_every_kind()])
        | {
            "long_rows": OverlapCase(few, many, "giou", has_gradient=True),
            "long_columns": OverlapCase(many, few, "ciou", has_gradient=True),
        }
    )
