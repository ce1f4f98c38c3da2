"""The measures of overlap in stock ops, step for step as cc/core/overlap.h rounds them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi.stock import exact, tensors
from tf_roi.stock.box_format import is_y_first, to_interval

_EPSILON = 1e-7
Pick = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


class Box(NamedTuple):
    x1: tf.Tensor
    y1: tf.Tensor
    x2: tf.Tensor
    y2: tf.Tensor
    area: tf.Tensor  # 0 if it is inverted, and NaN if an edge is not finite.

    def map(self, function: Callable[[tf.Tensor], tf.Tensor]) -> "Box":
        return Box(*map(function, self))

    def is_usable(self) -> tf.Tensor:
        return tf.equal(self.area, self.area)


def _at_least_zero(values: tf.Tensor) -> tf.Tensor:
    """In this order, the slope at 0 is 0."""
    return tf.maximum(tf.zeros([], values.dtype), values)


def _area(width: tf.Tensor, height: tf.Tensor) -> tf.Tensor:
    # The outer step changes no value. It keeps XLA from fusing the product into a sum.
    return _at_least_zero(_at_least_zero(width) * _at_least_zero(height))


def _ratio(dividend: tf.Tensor, divisor: tf.Tensor) -> tf.Tensor:
    is_defined = tf.not_equal(divisor, 0)
    return tensors.choose(is_defined, dividend / tensors.choose(is_defined, divisor, 1), 0)


def _evenly(pick: Pick) -> Pick:
    """Equal operands share the slope, so that two equal boxes are a point of rest."""
    return lambda a, b: pick(a, b) / 2 + pick(b, a) / 2


def read_boxes(numbers: tf.Tensor, box_format: str, sorts_corners: bool = False) -> Box:
    columns = tf.unstack(numbers, 4, axis=-1)
    axes = [to_interval(columns[axis], columns[axis + 2], box_format)[:2] for axis in (0, 1)]
    (x1, x2), (y1, y2) = reversed(axes) if is_y_first(box_format) else axes
    is_finite = tensors.is_finite(x1) & tensors.is_finite(y1)
    is_finite &= tensors.is_finite(x2) & tensors.is_finite(y2)
    if sorts_corners:
        x1, x2 = tf.minimum(x1, x2), tf.maximum(x1, x2)
        y1, y2 = tf.minimum(y1, y2), tf.maximum(y1, y2)
    return Box(x1, y1, x2, y2, tensors.choose(is_finite, _area(x2 - x1, y2 - y1), math.nan))


def _intersection(a: Box, b: Box, least: Pick, most: Pick) -> tf.Tensor:
    return _area(least(a.x2, b.x2) - most(a.x1, b.x1), least(a.y2, b.y2) - most(a.y1, b.y1))


def iou(a: Box, b: Box, least: Pick = tf.minimum, most: Pick = tf.maximum) -> tf.Tensor:
    shared = _intersection(a, b, least, most)
    return _ratio(shared, a.area + b.area - shared)


def _aspect_angle(box: Box) -> tf.Tensor:
    width, height = _at_least_zero(box.x2 - box.x1), _at_least_zero(box.y2 - box.y1)
    has_side = width + height > 0
    return tensors.choose(has_side, tf.atan2(width, tensors.choose(has_side, height, 1)), 0)


def measure(boxes: tf.Tensor, others: tf.Tensor, *, box_format: str, mode: str) -> tf.Tensor:
    """Of boxes that broadcast against each other. The gradient of the kernel comes from here."""
    a, b = read_boxes(boxes, box_format), read_boxes(others, box_format)
    least, most = _evenly(tf.minimum), _evenly(tf.maximum)
    shared = _intersection(a, b, least, most)
    if mode == "ioa":
        return _ratio(shared, tensors.choose(b.is_usable(), a.area, math.nan))
    plain = iou(a, b, least, most)
    if mode == "iou":
        return plain
    width = _at_least_zero(most(a.x2, b.x2) - least(a.x1, b.x1))
    height = _at_least_zero(most(a.y2, b.y2) - least(a.y1, b.y1))
    if mode == "giou":
        return plain - _ratio(width * height - (a.area + b.area - shared), width * height)
    epsilon = exact.constant(_EPSILON, plain.dtype)
    dx, dy = (a.x1 - b.x1) + (a.x2 - b.x2), (a.y1 - b.y1) + (a.y2 - b.y2)
    diou = plain - (dx * dx + dy * dy) / 4 / (width * width + height * height + epsilon)
    if mode == "diou":
        return diou
    mismatch = tf.square(_aspect_angle(a) - _aspect_angle(b)) * exact.constant(
        4 / math.pi**2, plain.dtype
    )
    return diou - tf.stop_gradient(mismatch / (1 - plain + mismatch + epsilon)) * mismatch


def box_iou(boxes: tf.Tensor, others: tf.Tensor, *, pairwise: bool, **settings: Any) -> tf.Tensor:
    if pairwise:
        boxes, others = tf.expand_dims(boxes, -2), tf.expand_dims(others, -3)
    return measure(boxes, others, **settings)
