"""Box coding in float64, on xyxy or xyzxyz boxes and x-first deltas."""

import numpy as np


def _centre_and_size(boxes, offset):
    low, high = np.split(boxes, 2, -1)
    return low + (high - low + offset) / 2, high - low + offset


def encode(boxes, anchors, variance, offset):
    centre, size = _centre_and_size(boxes, offset)
    anchor_centre, anchor_size = _centre_and_size(anchors, offset)
    size, anchor_size = np.maximum(np.abs(size), 1e-8), np.maximum(np.abs(anchor_size), 1e-8)
    parts = [(centre - anchor_centre) / anchor_size, np.log(size / anchor_size)]
    return np.concatenate(parts, axis=-1) / variance


def decode(deltas, anchors, variance, offset, cap):
    anchor_centre, anchor_size = _centre_and_size(anchors, offset)
    shifts, growths = np.split(deltas * variance, 2, -1)
    centre = anchor_centre + shifts * anchor_size
    size = anchor_size * np.exp(np.minimum(growths, np.inf if cap is None else cap))
    return np.concatenate([centre - size / 2, centre + size / 2 - offset], axis=-1)
