"""The points of a pyramid, in stock ops."""

from typing import NamedTuple

import tensorflow as tf

from tf_roi.core.arguments import has_layer
from tf_roi.core.maths import hidden
from tf_roi.core.pyramid import Levels, Pyramid, Strides
from tf_roi.families.anchor_free.settings import point_settings
from tf_roi.families.proposals.anchors import checked_sides, pixel_centers


class Points(NamedTuple):
    """Where a head predicts.

    Attributes:
        points: `[A, 2]`, each as `(x, y)` in the image's pixels.
        strides: `[A, 1]`, that of each point's level.
    """

    points: tf.Tensor
    strides: tf.Tensor


@has_layer("PointGenerator")
def make_points(
    map_sizes: Levels, *, strides: Strides, offset: float = 0.5, name: str | None = None
) -> Points:
    """Puts a point on every pixel of every level.

    Args:
        map_sizes: A list or dict with each level's `(H, W)`, at most 65,536. They may be tensors.
        strides: Image pixels per map pixel; a list, or a dict with the keys of `map_sizes`.
        offset: Where in its pixel a point lies. 0.5 is the middle, and 0 the top left corner.
        name: A name for the ops.

    Returns:
        `Points(points, strides)`, as float32 `[A, 2]` and `[A, 1]`. They go level by level, and row
        by row, as flattened maps do. A dict's levels go from the finest to the coarsest.

    Example:

    >>> points, strides = tf_roi.make_points([(1, 2), (1, 1)], strides=[8, 16])
    >>> points.numpy().tolist(), strides.numpy().tolist()
    ([[4.0, 4.0], [12.0, 4.0], [8.0, 8.0]], [[8.0], [8.0], [16.0]])
    """
    offset = point_settings(strides, offset)["offset"]
    pyramid, levels = Pyramid.of_strides(strides), []
    with tf.name_scope(name or "make_points"):
        given = pyramid.in_order("map_sizes", map_sizes)
        for size, stride in zip(given, pyramid.levels.values(), strict=True):
            down, across = (pixel_centers(side, offset, stride) for side in checked_sides(size, 3))
            zeros = tf.zeros_like(down) + tf.transpose(tf.zeros_like(across))
            numbers = tf.transpose(across), down, hidden.constant(stride, tf.float32)
            levels.append(tf.reshape(tf.stack([zeros + x for x in numbers], 2), [-1, 3]))
        return Points(*tf.split(tf.concat(levels, 0), [2, 1], 1))
