"""Anchor-free heads in float64. Boxes are xyxy, or (cx, cy, w, h, counter-clockwise degrees)."""

import numpy as np

from tests.reference import detection, rotated


def _gaussians(boxes):
    """Each box's mean and covariance, from its corners."""
    if boxes.shape[-1] == 5:
        corners = rotated.corners(boxes)
    else:
        corners = boxes[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]
    offsets = corners - corners.mean(-2, keepdims=True)
    # A corner is half a side from the middle, and the variance is a twelfth of the side's square.
    return corners.mean(-2), np.einsum("...ki,...kj->...ij", offsets, offsets) / 4 / 3


def probiou(a, b):
    """Of boxes with an area."""
    (mean, covariance), (other_mean, other) = map(_gaussians, np.broadcast_arrays(a, b))
    both, gap = (covariance + other) / 2, (mean - other_mean)[..., None]
    distance = (gap * np.linalg.solve(both, gap)).sum((-2, -1)) / 8
    determinants = np.linalg.det([both, covariance, other])
    distance += np.log(determinants[0] / np.sqrt(determinants[1] * determinants[2])) / 2
    return 1 - np.sqrt(-np.expm1(-distance.clip(0)))


def distances(boxes, points):
    """To the left, top, right and bottom side."""
    if boxes.shape[-1] == 4:
        return np.concatenate([points - boxes[..., :2], boxes[..., 2:] - points], -1)
    corners, point = rotated.corners(boxes) @ [1, 1j], (points @ [1, 1j])[..., None]
    starts = np.roll(corners, 1, -1)
    sides = corners - starts
    return ((point - starts) * sides.conjugate()).imag / np.abs(sides)


def match_points(points, scores, predicted, boxes, labels, iou_mode, top_k=10, alpha=0.5, beta=6):
    """For one image."""
    holders = {}  # For each point: the overlap, the alignment and the row of its box.
    for row in np.flatnonzero(labels >= 0):
        inside = np.flatnonzero((distances(boxes[row], points) > 0).all(-1))
        if iou_mode == "probiou":
            overlaps = probiou(boxes[row], predicted[inside])
        else:
            overlaps = detection.overlap(boxes[row], predicted[inside], iou_mode).clip(0)
        alignments = scores[inside, labels[row]] ** alpha * overlaps**beta
        for at in np.argsort(-alignments, kind="stable")[:top_k]:
            if alignments[at] > 0 and overlaps[at] > holders.get(inside[at], [-1])[0]:
                holders[inside[at]] = overlaps[at], alignments[at], row
    indices, states, qualities = np.zeros((3, len(points)))
    for point, (_, alignment, row) in holders.items():
        best_overlap, best, _ = np.max([x for x in holders.values() if x[2] == row], 0)
        indices[point], states[point] = row, 1
        qualities[point] = alignment * best_overlap / (best + 1e-9)
    return indices, states, qualities
