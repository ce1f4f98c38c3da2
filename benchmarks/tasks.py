"""What every library is asked to compute, and how it hands back its ways of doing so."""

import functools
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
    dtypes = ("float32", "float16", "bfloat16")  # Timed on a GPU.

    def __init__(self, work: workloads.RoiWorkload, backward: bool, threads: int) -> None:
        self.work, self.backward, self.threads = work, backward, threads
        self.maps, self.boxes, self.images = workloads.roi_inputs(work)
        self.crops_shape = (len(self.boxes), work.output_size, work.output_size, work.channels)

    @functools.cached_property
    def crops_gradient(self) -> np.ndarray:
        return np.random.default_rng(1).standard_normal(self.crops_shape, np.float32)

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
        return np.concatenate(crops)[order]

    def traffic(self) -> list[tuple[int, int]]:
        """The bytes that each pass must read and write."""
        maps, crops = sum(level.nbytes for level in self.maps), 4 * int(np.prod(self.crops_shape))
        return [(maps, crops), (crops, maps)][: 1 + self.backward]


NAMES = list(workloads.ROI)


def make_task(name: str, backward: bool, threads: int) -> RoiTask:
    return RoiTask(workloads.ROI[name], backward, threads)


def channels_first(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(array, -1, 1))


def channels_last(array: Any) -> np.ndarray:
    return np.moveaxis(np.asarray(array), 1, -1)


def check_agreement(
    who: str, actual: list[np.ndarray], expected: list[np.ndarray], tolerance: float = 1e-3
) -> None:
    """Compares every value, relative to the largest."""
    for theirs, ours in zip(actual, expected, strict=True):
        error = np.abs(theirs - ours).max() / max(np.abs(ours).max(), 1)
        if theirs.shape != ours.shape or not error <= tolerance:
            raise SystemExit(f"{who} disagrees with tf_roi, by {error:.2g} of the largest value")
