"""Box coding in float64, on xyxy boxes and x-first deltas."""

import numpy as np


def _centre_and_size(boxes, offset):
    size = boxes[..., 2:] - boxes[..., :2] + offset
    return boxes[..., :2] + size / 2, size


def encode(boxes, anchors, variance, offset):
    centre, size = _centre_and_size(boxes, offset)
    anchor_centre, anchor_size = _centre_and_size(anchors, offset)
    size, anchor_size = np.maximum(np.abs(size), 1e-8), np.maximum(np.abs(anchor_size), 1e-8)
    parts = [(centre - anchor_centre) / anchor_size, np.log(size / anchor_size)]
    return np.concatenate(parts, axis=-1) / variance


def decode(deltas, anchors, variance, offset, cap):
    anchor_centre, anchor_size = _centre_and_size(anchors, offset)
    deltas = deltas * variance
    centre = anchor_centre + deltas[..., :2] * anchor_size
    size = anchor_size * np.exp(np.minimum(deltas[..., 2:], np.inf if cap is None else cap))
    return np.concatenate([centre - size / 2, centre + size / 2 - offset], axis=-1)
