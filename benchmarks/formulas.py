"""Detection steps as users write them from a library's elementwise ops, for the peers that have no
operator for them. `ops` is that library, with NumPy's names for what its tensors do not overload.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np


def columns(boxes: np.ndarray, axis: int) -> list[np.ndarray]:
    """The four coordinates, as the rows (axis 0) or the columns of a matrix. This is not timed."""
    return [np.expand_dims(np.ascontiguousarray(x), 1 - axis) for x in boxes.T]


def iou_matrix(ops: Any, a: Sequence[Any], b: Sequence[Any]) -> Any:
    width, height = (
        ops.maximum(ops.minimum(a[i + 2], b[i + 2]) - ops.maximum(a[i], b[i]), np.float32(0))
        for i in (0, 1)
    )
    areas = [(box[2] - box[0]) * (box[3] - box[1]) for box in (a, b)]
    return width * height / (areas[0] + areas[1] - width * height)


def match(
    ops: Any, anchors: Sequence[Any], parts: Sequence[Sequence[Any]], thresholds: Sequence[float]
) -> list[Any]:
    """One image's IoUs, indices and states. Its boxes may come in parts, to bound the memory."""
    first = 0
    for boxes in parts:
        matrix = iou_matrix(ops, boxes, anchors)
        own, rows = ops.max(matrix, 0), ops.argmax(matrix, 0) + np.int64(first)
        reaches = ops.any(ops.equal(matrix, ops.max(matrix, 1)), 0)
        if first == 0:
            ious, indices, is_best = own, rows, reaches
        else:
            indices = ops.where(ops.less(ious, own), rows, indices)
            ious, is_best = ops.maximum(ious, own), ops.logical_or(is_best, reaches)
        first += ops.length(boxes[0])
    low, high = (ops.less(ious, np.float32(value)) for value in thresholds)
    states = ops.where(low, np.int64(0), ops.where(high, np.int64(-1), np.int64(1)))
    return [ious, indices, ops.where(is_best, np.int64(1), states)]


def paste(ops: Any, masks: Any, edges: Sequence[Any], side: int, image_size: Sequence[int]) -> Any:
    """Two matrix products. `edges` are the boxes' coordinates, each `[K, 1, 1]`."""

    def weights(low: Any, high: Any, pixels: int, axis: int) -> Any:
        centers = np.expand_dims(np.arange(pixels, dtype=np.float32) + 0.5, 1 - axis)[None]
        cells = np.expand_dims(np.arange(side, dtype=np.float32) + 0.5, axis)[None]
        distance = ops.abs((low - centers) * np.full(1, side, np.float32) / (high - low) + cells)
        return ops.maximum(ops.subtract(np.ones(1, np.float32), distance), np.float32(0))

    rows = weights(edges[1], edges[3], image_size[0], 0)
    wide = ops.matmul(masks, weights(edges[0], edges[2], image_size[1], 1))
    return ops.greater_equal(ops.matmul(rows, wide), np.float32(0.5))
