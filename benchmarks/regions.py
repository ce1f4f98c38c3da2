"""The workloads and tasks of the operators that crop boxes from maps.

Features are NHWC float32. Boxes are [x1, y1, x2, y2] in image pixels, sorted by image.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.tasks import Task
from harness.boxes import random_boxes


@dataclass(frozen=True)
class RoiWorkload:
    images: int
    image_size: tuple[int, int]
    strides: tuple[int, ...]
    channels: int
    boxes_per_image: int
    box_sides: tuple[float, float]  # range of sqrt(area), drawn log-uniformly
    output_size: int
    sampling_ratio: int = 0  # 0 is adaptive
    objects: int = 0  # if not 0, the boxes crowd around this many, as a trained detector's do
    padding: float = 0  # the share of each image's boxes that are only padding
    mode: str = "avg"
    dtype: str = "float32"  # tf_roi's; its peers keep to float32, which they are fastest in
    data_format: str = "channels_last"  # of the maps and the crops in TensorFlow


def roi_inputs(work: RoiWorkload, seed: int = 0) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Returns (one feature map per stride, boxes, box_indices)."""
    rng = np.random.default_rng(seed)
    height, width = work.image_size
    features = [
        rng.standard_normal(
            (work.images, -(-height // s), -(-width // s), work.channels), np.float32
        )
        for s in work.strides
    ]
    boxes = random_boxes(rng, work.images * work.boxes_per_image, work.image_size, work.box_sides)
    if work.objects:
        boxes = boxes[rng.integers(0, work.objects, len(boxes))]
        boxes += np.tile(boxes[:, 2:] - boxes[:, :2], 2) * rng.uniform(-0.15, 0.15, boxes.shape)
        boxes = boxes.clip(0, np.array([width, height] * 2, np.float32) - 1)
    return features, boxes, np.repeat(np.arange(work.images, dtype=np.int32), work.boxes_per_image)


@dataclass
class LevelBoxes:
    """The boxes that one level of a pyramid serves."""

    features: np.ndarray
    stride: int
    rows: np.ndarray
    boxes: np.ndarray
    images: np.ndarray


class RoiTask(Task):
    def __init__(self, work: RoiWorkload, backward: bool, threads: int) -> None:
        self.work, self.backward, self.threads = work, backward, threads
        self.dtype, self.near_ties = work.dtype, work.mode != "avg"
        self.maps, self.boxes, self.images = roi_inputs(work)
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
        """Peers know no pyramid and no padding. They get each level's real boxes, untimed."""
        strides = np.array(self.work.strides)
        side = np.sqrt(np.prod(self.boxes[:, 2:] - self.boxes[:, :2], axis=1))
        chosen = np.maximum((strides[None] <= side[:, None] * 16 / 224).sum(axis=1) - 1, 0)
        return [
            LevelBoxes(features, stride, rows, self.boxes[rows], self.images[rows])
            for level, (features, stride) in enumerate(
                zip(self.maps, self.work.strides, strict=True)
            )
            for rows in [np.flatnonzero((chosen == level) & ~self.is_padding)]
        ]

    def merge(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """Puts the crops of each level back in the order of the boxes, also untimed."""
        merged = np.zeros((len(self.boxes), *crops[0].shape[1:]), crops[0].dtype)
        for level, own in zip(self.levels, crops, strict=True):
            merged[level.rows] = own[: len(level.rows)]
        return merged

    def sample_places(self, box: np.ndarray) -> list[np.ndarray]:
        """Where a box, in its map's pixels, is read: an array for each axis, which broadcast."""
        axes, bins, places = len(box) // 2, self.work.output_size, []
        for low, high in zip(box[:axes][::-1], box[axes:][::-1], strict=True):
            count = bins * (self.work.sampling_ratio or math.ceil((high - low) / bins))
            places.append(low - 0.5 + (np.arange(count) + 0.5) * (high - low) / max(count, 1))
        return list(np.meshgrid(*places, indexing="ij", sparse=True))

    def pixels_read(self) -> int:
        total = 0
        for level in self.levels:
            is_read = np.zeros(level.features.shape[:-1], bool)
            for row in level.rows:
                places = self.places_of(row, level.stride)
                for corner in itertools.product((np.floor, np.ceil), repeat=len(places)):
                    sides: Any = zip(corner, places, is_read.shape[1:], strict=True)
                    is_read[self.images[row]][
                        tuple(f(x).astype(int).clip(0, n - 1) for f, x, n in sides)
                    ] = True
            total += int(is_read.sum())
        return total

    def places_of(self, row: int, stride: int) -> list[np.ndarray]:
        return self.sample_places(self.boxes[row] / stride)

    def traffic(self) -> list[tuple[int, int]]:
        size = 4 if self.work.dtype == "float32" else 2
        maps, crops = size * sum(x.size for x in self.maps), size * math.prod(self.crops_shape)
        used = crops * np.count_nonzero(~self.is_padding) // len(self.boxes)
        return [(size * self.work.channels * self.pixels_read(), crops), (int(used), maps)][
            : 1 + self.backward
        ]
