"""The mode `probiou`, from "Gaussian Bounding Boxes and Probabilistic IoU" by Llerena and others.

A box stands for the Gaussian of its own mean and variances. Their Hellinger distance is a square
root, which would magnify rounding where the boxes are nearly equal. So its square is written as a
sum of terms that cannot cancel.
"""

import math

import tensorflow as tf

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import hidden, tensors
from tf_roi.core.maths.figures import Box, Figure, Rotated, read_boxes
from tf_roi.core.maths.rotation import Rotation

# A squared distance below this comes from rounding alone. It counts as 0, and has no slope.
_ROUNDING = {tf.float32: 2.0**-40, tf.float64: 2.0**-90}
_LEAST_AREAS = 2.0**-50  # The product of two areas, in units of the longest half side.
_FAR = 2.0**10  # In that unit. The result is 0 long before.


def probiou(boxes: tf.Tensor, others: tf.Tensor, box_format: BoxFormat) -> tf.Tensor:
    """Of upright or rotated boxes that broadcast against each other."""
    a, b = (_as_rotated(read_boxes(x, box_format)) for x in (boxes, others))
    has_areas = (a.size > 0) & (b.size > 0)
    sides = [a.half_width, a.half_height, b.half_width, b.half_height]
    sides = [tensors.choose(has_areas, side, 1) for side in sides]
    # The result does not depend on the unit, and in this one no product overflows.
    unit = tf.stop_gradient(tf.maximum(tf.maximum(*sides[:2]), tf.maximum(*sides[2:])))
    w1, h1, w2, h2 = (side / unit for side in sides)
    x, y = (_bounded(tensors.choose(has_areas, gap, 0) / unit) for gap in (a.x - b.x, a.y - b.y))
    first, second = Rotation(a.cos, a.sin), Rotation(b.cos, b.sin)
    turn = first.minus(second)

    # The determinant of the summed covariances is `areas + excess`, up to a constant.
    areas = w1 * h1 * w2 * h2 * 4
    has_areas &= areas > hidden.constant(_LEAST_AREAS, areas.dtype)
    areas = tensors.choose(has_areas, areas, 1)
    excess = _squares(
        w1 * h1 - w2 * h2, turn.cos * (w1 * h2 - h1 * w2), turn.sin * (w1 * w2 - h1 * h2)
    )
    (u1, v1), (u2, v2) = first.to_own_frame(x, y), second.to_own_frame(x, y)
    exponent = _squares(h1 * u1, w1 * v1, h2 * u2, w2 * v2) * 0.75 / (areas + excess)

    # The Bhattacharyya coefficient is a factor for the shapes times one for the places.
    of_shapes, of_places = tf.sqrt(areas / (areas + excess)), tf.exp(-exponent)
    shapes_differ = excess / (areas + excess) / (1 + of_shapes)
    square = shapes_differ + of_shapes * _one_minus(of_places, exponent)
    differs = square > hidden.constant(_ROUNDING[square.dtype], square.dtype)
    distance = tf.sqrt(tensors.choose(differs, square, 1))
    result = tensors.choose(differs, of_shapes * of_places / (1 + distance), 1)
    result = tensors.choose(has_areas, result, 0)
    return tensors.choose(a.is_usable() & b.is_usable(), result, math.nan)


def _as_rotated(box: Figure) -> Rotated:
    if isinstance(box, Rotated):
        return box
    assert isinstance(box, Box)
    centers = (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2
    halves = (box.x2 - box.x1) / 2, (box.y2 - box.y1) / 2
    return Rotated(box.size, *centers, *halves, tf.ones_like(box.size), tf.zeros_like(box.size))


def _bounded(gap: tf.Tensor) -> tf.Tensor:
    far = hidden.constant(_FAR, gap.dtype)
    return tf.minimum(tf.maximum(gap, -far), far)


def _squares(*terms: tf.Tensor) -> tf.Tensor:
    return sum((term * term for term in terms[1:]), terms[0] * terms[0])


def _one_minus(power: tf.Tensor, exponent: tf.Tensor) -> tf.Tensor:
    """`power` is `exp(-exponent)`. The exporters lack `expm1`, so near 0 this is Padé's form."""
    is_small = exponent < (2**-4 if power.dtype == tf.float32 else 2**-10)
    small = tensors.choose(is_small, exponent, 0)
    return tf.where(is_small, 12 * small / (12 + small * (6 + small)), 1 - power)
