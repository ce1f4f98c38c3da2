"""The measures of overlap in stock ops, step for step as the kernels round them."""

import math
from typing import Any

import tensorflow as tf

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import hidden, tensors
from tf_roi.core.maths.figures import (
    Box,
    Pick,
    Rotated,
    at_least_zero,
    ios_of,
    iou_of,
    ratio,
    read_boxes,
)
from tf_roi.families.overlap import rotated_slopes

_EPSILON = 1e-7


def _evenly(pick: Pick) -> Pick:
    """Equal operands share the slope, so that two equal boxes are a point of rest."""
    return lambda a, b: pick(a, b) / 2 + pick(b, a) / 2


def _aspect_angle(box: Box) -> tf.Tensor:
    width, height = at_least_zero(box.x2 - box.x1), at_least_zero(box.y2 - box.y1)
    has_side = width + height > 0
    return tensors.choose(has_side, tf.atan2(width, tensors.choose(has_side, height, 1)), 0)


def measure(boxes: tf.Tensor, others: tf.Tensor, *, box_format: BoxFormat, mode: str) -> tf.Tensor:
    """Of boxes that broadcast against each other."""
    a, b = read_boxes(boxes, box_format), read_boxes(others, box_format)
    least, most = _evenly(tf.minimum), _evenly(tf.maximum)
    if isinstance(a, Rotated) and isinstance(b, Rotated):
        shared = rotated_slopes.intersection(a, b)
    else:
        shared = a.intersection(b, least, most)
    if mode == "ioa":
        return ratio(shared, tensors.choose(b.is_usable(), a.size, math.nan))
    if mode == "ios":
        return ios_of(shared, a, b, least)
    plain = iou_of(shared, a, b)
    if mode == "iou":
        return plain
    assert isinstance(a, Box)
    assert isinstance(b, Box)
    if mode == "giou":
        hull = a.hull_size(b, least, most)
        return plain - ratio(hull - (a.size + b.size - shared), hull)
    width = at_least_zero(most(a.x2, b.x2) - least(a.x1, b.x1))
    height = at_least_zero(most(a.y2, b.y2) - least(a.y1, b.y1))
    epsilon = hidden.constant(_EPSILON, plain.dtype)
    dx, dy = (a.x1 - b.x1) + (a.x2 - b.x2), (a.y1 - b.y1) + (a.y2 - b.y2)
    diou = plain - (dx * dx + dy * dy) / 4 / (width * width + height * height + epsilon)
    if mode == "diou":
        return diou
    mismatch = tf.square(_aspect_angle(a) - _aspect_angle(b)) * hidden.constant(
        4 / math.pi**2, plain.dtype
    )
    return diou - tf.stop_gradient(mismatch / (1 - plain + mismatch + epsilon)) * mismatch


def paired(boxes: tf.Tensor, others: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.expand_dims(boxes, -2), tf.expand_dims(others, -3)


def box_iou(boxes: tf.Tensor, others: tf.Tensor, *, pairwise: bool, **settings: Any) -> tf.Tensor:
    return measure(*(paired(boxes, others) if pairwise else (boxes, others)), **settings)
