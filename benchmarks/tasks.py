"""What every library is asked to compute, and how it hands back its ways of doing so."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks import workloads


@dataclass
class Variant:
    """One way to do a task, such as in one layout."""

    run: Callable[[], Any]  # The timed call, which allocates its results.
    # Turns what `run` returned into channels-last arrays: the result, then any gradients.
    results: Callable[[Any], list[np.ndarray]]


@dataclass
class LevelBoxes:
    """The boxes that one level of a pyramid serves."""

    features: np.ndarray
    stride: int
    rows: np.ndarray
    boxes: np.ndarray
    images: np.ndarray


class RoiTask:
    operator = "roi_align"  # The function of a peer's module that takes this task.
    dtypes: tuple[str, ...] = ("float32", "float16", "bfloat16")  # Timed on a GPU.

    def __init__(self, work: workloads.RoiWorkload, backward: bool, threads: int) -> None:
        self.work, self.backward, self.threads = work, backward, threads
        self.maps, self.boxes, self.images = workloads.roi_inputs(work)
        # Peers know no padding. They crop empty boxes there, and those crops are not compared.
        slots = np.arange(len(self.boxes)) % work.boxes_per_image
        self.is_padding = slots >= round(work.boxes_per_image * (1 - work.padding))
        self.boxes[self.is_padding] = 0
        self.crops_shape: tuple[int, ...] = (
            len(self.boxes),
            work.output_size,
            work.output_size,
            work.channels,
        )

    @functools.cached_property
    def crops_gradient(self) -> np.ndarray:
        gradient = np.random.default_rng(1).standard_normal(self.crops_shape, np.float32)
        gradient.reshape(len(self.boxes), -1)[self.is_padding] = 0
        return gradient

    @functools.cached_property
    def levels(self) -> list[LevelBoxes]:
        """Peers have no pyramid op. Sorting the boxes into levels is done for them, untimed."""
        strides = np.array(self.work.strides)
        side = np.sqrt(np.prod(self.boxes[:, 2:] - self.boxes[:, :2], axis=1))
        chosen = np.maximum((strides[None] <= side[:, None] * 16 / 224).sum(axis=1) - 1, 0)
        return [
            LevelBoxes(features, stride, rows, self.boxes[rows], self.images[rows])
            for level, (features, stride) in enumerate(
                zip(self.maps, self.work.strides, strict=True)
            )
            for rows in [np.flatnonzero(chosen == level)]
        ]

    def merge(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """Puts the crops of each level back in the order of the boxes, also untimed."""
        order = np.argsort(np.concatenate([level.rows for level in self.levels]))
        return self.without_padding(np.concatenate(crops)[order])

    def without_padding(self, crops: np.ndarray) -> np.ndarray:
        return np.where(self.is_padding[:, None, None, None], 0, crops)

    def traffic(self) -> list[tuple[int, int]]:
        """The bytes that each pass must read and write."""
        size = 4 if self.work.dtype == "float32" else 2
        maps, crops = size * sum(x.size for x in self.maps), size * math.prod(self.crops_shape)
        return [(maps, crops), (crops, maps)][: 1 + self.backward]


class RoiPoolTask(RoiTask):
    operator = "roi_pool"
    dtypes = ("float32",)  # Rounding to a half type makes ties, which move the gradient.


class GardenTask(RoiTask):
    """Model Garden's pooler, which has one sample a bin and takes padded boxes."""

    operator = "garden"
    dtypes = ()

    def __init__(self, work: workloads.RoiWorkload, backward: bool, threads: int) -> None:
        super().__init__(work, backward, threads)
        self.crops_shape = (work.images, work.boxes_per_image, *self.crops_shape[1:])


class MaxPoolTask:
    """The results are the values, the int64 indices, and with `backward` the maps' gradient."""

    operator = "max_pool"
    dtypes = ("float32",)  # Rounding to a half type makes ties, which change the indices.

    def __init__(self, work: tuple[Any, int, int, int], backward: bool, threads: int) -> None:
        shape, self.size, self.stride, self.padding = work
        self.backward, self.threads = backward, threads
        rng = np.random.default_rng(0)
        self.maps = rng.standard_normal(shape, np.float32)
        sides = ((side + 2 * self.padding - self.size) // self.stride + 1 for side in shape[1:3])
        self.values_gradient = rng.standard_normal((shape[0], *sides, shape[3]), np.float32)

    def traffic(self) -> list[tuple[int, int]]:
        maps, pooled = self.maps.nbytes, 3 * self.values_gradient.nbytes
        return [(maps, pooled), (pooled, maps)][: 1 + self.backward]


class CoderTask:
    operator = "box_coder"
    dtypes = ("float32",)
    backward = False
    variance = (0.1, 0.1, 0.2, 0.2)
    max_log_scale = math.log(1000 / 16)

    def __init__(self, work: tuple[int, int], decodes: bool, threads: int) -> None:
        self.decodes, self.threads, self.shape = decodes, threads, (*work, 4)
        rng = np.random.default_rng(0)
        boxes, self.anchors = (workloads.random_boxes(rng, n, (800, 1344), (16, 512)) for n in work)
        self.rows = rng.standard_normal(self.shape, np.float32) if decodes else boxes

    def traffic(self) -> list[tuple[int, int]]:
        return [(self.rows.nbytes + self.anchors.nbytes, 4 * math.prod(self.shape))]


NAMES = [*workloads.ROI, *workloads.MAX_POOL, *workloads.BOX_CODER]


def passes(name: str) -> list[bool]:
    """The values of `backward` that a workload is timed with."""
    return [False] if name in workloads.BOX_CODER else [False, True]


def make_task(name: str, backward: bool, threads: int) -> Any:
    if name in workloads.BOX_CODER:
        return CoderTask(workloads.BOX_CODER[name], name.startswith("decode"), threads)
    if name in workloads.MAX_POOL:
        return MaxPoolTask(workloads.MAX_POOL[name], backward, threads)
    if name in workloads.CORNERS:
        return RoiTask(workloads.CORNERS[name], backward, threads)
    kind = {"align": RoiTask, "pool": RoiPoolTask, "garden": GardenTask}[name.split("_")[0]]
    return kind(workloads.ROI[name], backward, threads)


def channels_first(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(array, -1, 1))


def channels_last(array: Any) -> np.ndarray:
    return np.moveaxis(np.asarray(array), 1, -1)


# How far each type's results may be from float32's, as a share of the largest value.
TOLERANCES = {"float32": 1e-3, "float16": 3e-3, "bfloat16": 3e-2}


def check_agreement(
    who: str,
    actual: list[np.ndarray],
    expected: list[np.ndarray],
    tolerance: float = TOLERANCES["float32"],
    near_ties: bool = False,
) -> None:
    """Compares every value, relative to the largest. Indices must be equal.

    Where rounding can pick between `near_ties`, a thousandth of a gradient's values may differ.
    """
    for position, (theirs, ours) in enumerate(zip(actual, expected, strict=True)):
        exact = np.issubdtype(ours.dtype, np.integer)
        errors = np.abs(theirs - ours) / max(np.abs(ours).max(), 1)
        error = np.quantile(errors, 0.999) if near_ties and position > 0 else errors.max()
        if theirs.shape != ours.shape or not error <= (0 if exact else tolerance):
            raise SystemExit(f"{who} disagrees with tf_roi, by {error:.2g} of the largest value")
