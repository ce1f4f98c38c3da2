"""The derivatives of the area that two rotated boxes share, as in cc/families/overlap/slopes.h.

TensorFlow's own derivative of the area's formula is wrong wherever two of its branches tie, as they
do for boxes at right angles.
"""

import math
from collections.abc import Callable

import tensorflow as tf

from tf_roi.core.maths import tensors
from tf_roi.core.maths.figures import Rotated, at_least_zero
from tf_roi.core.maths.rotation import Point, Rotation

_ROUNDING = {tf.float32: 2.0**-21, tf.float64: 2.0**-44}


def intersection(a: Rotated, b: Rotated) -> tf.Tensor:
    @tf.custom_gradient
    def measure(*fields: tf.Tensor) -> tuple[tf.Tensor, Callable[..., list[tf.Tensor]]]:
        first, second = (Rotated(*fields[: len(fields) // 2]), Rotated(*fields[len(fields) // 2 :]))
        held = first.map(tf.stop_gradient), second.map(tf.stop_gradient)
        shared = held[0].intersection(held[1], tf.minimum, tf.maximum)

        def pull_back(upstream: tf.Tensor) -> list[tf.Tensor]:
            slopes = [*_slopes(first, second), *_slopes(second, first)]
            # Not `shared > 0`, since the area of a corner's tip rounds away before its slope does.
            overlap = first.compare(second)[0] & (first.size > 0) & (second.size > 0)
            return [
                _sum_to(tensors.choose(overlap, upstream * slope, 0), field)
                for slope, field in zip(slopes, fields, strict=True)
            ]

        return shared, pull_back

    return measure(*a, *b)


def _sum_to(gradient: tf.Tensor, source: tf.Tensor) -> tf.Tensor:
    copied, _ = tf.raw_ops.BroadcastGradientArgs(s0=tf.shape(source), s1=tf.shape(gradient))
    return tf.reshape(tf.reduce_sum(gradient, copied), tf.shape(source))


def _slopes(own: Rotated, other: Rotated) -> Rotated:
    """The slope in each field of `own`: what the parts of its edges inside `other` sweep."""
    center, turn = own.seen_from(other)
    halves = own.half_width, own.half_height
    normal, lengths, moments = (turn.cos, -turn.sin), [], []
    for edge in range(4):  # Those that face +x, +y, -x and -y.
        out, reach = halves[edge % 2], halves[1 - edge % 2]
        middle = center[0] + out * normal[0], center[1] + out * normal[1]
        length, position = _part_inside(other, middle, normal, reach, out + reach)
        lengths.append(length)
        moments.append(length * position)
        normal = -normal[1], normal[0]
    x, y = Rotation(own.cos, own.sin).from_own_frame(
        lengths[0] - lengths[2], lengths[1] - lengths[3]
    )
    in_halves, in_angle = (lengths[0] + lengths[2], lengths[1] + lengths[3]), tf.add_n(moments)
    return Rotated(tf.zeros_like(x), x, y, *in_halves, -own.sin * in_angle, own.cos * in_angle)


def _part_inside(
    box: Rotated, middle: Point, normal: Point, reach: tf.Tensor, scale: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The length of an edge inside a box, and how far that part's middle is from the edge's."""
    rounding = _ROUNDING[reach.dtype]
    begin, end, share = -reach, reach, tf.ones_like(middle[0])
    axes = middle, normal, (-normal[1], normal[0]), (box.half_width, box.half_height)
    for place, facing, step, half in zip(*axes, strict=True):
        crosses = tf.abs(step) > rounding
        step = tensors.choose(crosses, step, 1)
        center, span = -place / step, half / tf.abs(step)
        begin = tf.maximum(begin, tensors.choose(crosses, center - span, -math.inf))
        end = tf.minimum(end, tensors.choose(crosses, center + span, math.inf))
        gap = half - tf.abs(place)
        is_shared = (place * facing > 0) & (gap >= -rounding * scale)
        is_inside = crosses | (gap > rounding * scale)
        share = tf.where(is_inside, share, tf.cast(is_shared, share.dtype) / 2)
    return share * at_least_zero(end - begin), (begin + end) / 2
