"""Rotated boxes and boxes in volumes, for the cases of every family."""

import numpy as np

from tests.reference import boxes as formats


def random_boxes(rng, shape, span=20):
    """Exact in float32, as (cx, cy, w, h, counter-clockwise degrees)."""
    low, high = [0, 0, span / 20, span / 20, -180], [span, span, span / 2, span / 2, 180]
    return np.float64(np.float32(rng.uniform(low, high, (*shape, 5))))


def random_cuboids(rng, shape, span=8):
    """xyzxyz, in whole numbers. Some have no volume."""
    low = rng.integers(-1, span, (*shape, 3))
    return np.float64(np.concatenate([low, low + rng.integers(0, 8, low.shape)], -1))


def kind_of(seed):
    """A name, a format and a function that draws boxes. Seeds in a row cover every format."""
    if seed % 3 == 2:
        return f"volume_{seed}", formats.VOLUME_FORMATS[seed // 3 % 2], random_cuboids
    return f"rotated_{seed}", formats.ROTATED_FORMATS[(seed - seed // 3) % 4], random_boxes
