"""Rotated boxes in float64, as (cx, cy, w, h, counter-clockwise degrees)."""

import math

import numpy as np


def place(box, u, v):
    """The point (u, v) of the box's own frame."""
    angle = np.radians(box[..., 4])
    cos, sin = np.cos(angle), np.sin(angle)
    return box[..., 0] + u * cos + v * sin, box[..., 1] - u * sin + v * cos


def corners(boxes):
    signs = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    points = [place(boxes, u * boxes[..., 2] / 2, v * boxes[..., 3] / 2) for u, v in signs]
    return np.moveaxis(np.array(points), (0, 1), (-2, -1))


def _around(polygon):
    return zip(polygon, polygon[1:] + polygon[:1], strict=True)


def _clipped_area(polygon, window):
    """Sutherland and Hodgman's method, with points as complex numbers."""
    for start, end in _around(window):
        inside = [((point - start) * (end - start).conjugate()).imag for point in polygon]
        kept = []
        for (p, p_inside), (q, q_inside) in _around(list(zip(polygon, inside, strict=True))):
            kept += [p] * (p_inside >= 0)
            if p_inside * q_inside < 0:
                kept.append(p + (q - p) * p_inside / (p_inside - q_inside))
        polygon = kept
    return sum((p.conjugate() * q).imag for p, q in _around(polygon)) / 2


def intersection(a, b):
    a, b = np.broadcast_arrays(np.float64(a), np.float64(b))
    reach = (np.hypot(a[..., 2], a[..., 3]) + np.hypot(b[..., 2], b[..., 3])) / 2
    may_meet = np.hypot(a[..., 0] - b[..., 0], a[..., 1] - b[..., 1]) < reach
    may_meet &= (np.minimum(a, b)[..., 2:4] > 0).all(-1) & np.isfinite(a + b).all(-1)
    shared = np.zeros(may_meet.shape)
    origin = (a[may_meet, :2] @ [1, 1j])[:, None]
    polygons = ((corners(x[may_meet]) @ [1, 1j] - origin).tolist() for x in (a, b))
    shared[may_meet] = list(map(_clipped_area, *polygons))
    return np.where(shared < 1e-11, 0, shared)


def _wrapped(angle, period):
    return (angle + period / 2) % period - period / 2


def encode(boxes, anchors, anchor_frame, swap_edges):
    """The fifth delta is counter-clockwise."""
    boxes, anchors = np.broadcast_arrays(boxes, anchors)
    offset = (boxes - anchors)[..., :2] @ [1, 1j]
    offset = offset * np.exp(1j * np.radians(anchors[..., 4]) * anchor_frame)
    turn, sides = _wrapped(boxes[..., 4] - anchors[..., 4], 360), boxes[..., 2:4]
    if swap_edges:
        turn, other = _wrapped(turn, 180), _wrapped(turn + 90, 180)
        swaps = np.abs(other) < np.abs(turn)
        turn, sides = (
            np.where(swaps, other, turn),
            np.where(swaps[..., None], sides[..., ::-1], sides),
        )
    shifts = np.stack([offset.real, offset.imag], -1) / anchors[..., 2:4]
    return np.concatenate(
        [shifts, np.log(sides / anchors[..., 2:4]), np.radians(turn)[..., None]], -1
    )


def decode(deltas, anchors, anchor_frame, swap_edges):
    deltas, anchors = np.broadcast_arrays(deltas, anchors)
    shifts = np.moveaxis(deltas[..., :2] * anchors[..., 2:4], -1, 0)
    center = place(anchors * [1, 1, 1, 1, anchor_frame], *shifts)
    width, height = np.moveaxis(np.exp(deltas[..., 2:4]) * anchors[..., 2:4], -1, 0)
    angle = anchors[..., 4] + np.degrees(deltas[..., 4])
    if swap_edges:
        angle = _wrapped(angle + 90 * (width < height), 180)
        width, height = np.maximum(width, height), np.minimum(width, height)
    return np.stack([*center, width, height, _wrapped(angle, 360)], -1)


def crop_weights(box, scale, output_size, map_size, sampling_ratio, aligned):
    """[h, w, H, W]: what each bin takes of each pixel."""
    offsets = []
    for size, bins in zip(box[[3, 2]] * scale, output_size, strict=True):
        span = (size if aligned else max(size, 1)) / bins
        count = sampling_ratio if sampling_ratio > 0 else max(math.ceil(span), 0)
        steps = np.arange(bins)[:, None] + (np.arange(count) + 0.5) / max(count, 1)
        offsets.append(steps * span - size / 2)
    moved = box * [scale, scale, 1, 1, 1] - np.array([0.5, 0.5, 0, 0, 0]) * aligned
    x, y = place(moved, offsets[1][None, :, None, :], offsets[0][:, None, :, None])
    hats = []
    for position, length in zip((y[..., None], x[..., None]), map_size, strict=True):
        distance = np.abs(position.clip(0, length - 1) - np.arange(length))
        hats.append((1 - distance).clip(0) * (position >= -1) * (position <= length))
    return np.einsum("ijaby,ijabx->ijyx", *hats, optimize=True) / max(x.shape[2] * x.shape[3], 1)
