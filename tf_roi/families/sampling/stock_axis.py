"""One coordinate of the points in stock ops, as in cc/families/sampling/geometry.h."""

from typing import NamedTuple

import tensorflow as tf

from tf_roi.core.forms import POSITIONS_SCOPE
from tf_roi.core.maths import hidden, tensors

_FAR, _FARTHEST_FOLD = 2.0**30, 2.0**23
_CUBIC_A = -0.75


class Rule(NamedTuple):
    mode: str
    padding_mode: str
    units: str
    align_corners: bool


def _bounded(values: tf.Tensor) -> tf.Tensor:
    far = hidden.constant(_FAR, values.dtype)
    return tf.where(values > -far, tf.minimum(values, far), -far)


class Axis:
    """`lengths` are the int32 sides of the points' maps, and broadcast against them."""

    def __init__(self, rule: Rule, given: tf.Tensor, lengths: tf.Tensor) -> None:
        self._rule = rule
        self._given = given = tf.stop_gradient(given) if rule.mode == "discrete" else given
        self.is_number = tf.equal(given, given)
        self.length = hidden.cast(lengths, given.dtype)
        self._span = self.length - 1 if rule.align_corners else self.length
        with tf.name_scope(POSITIONS_SCOPE):
            position = _bounded(given)
        if rule.units == "signed":
            position = _bounded((position + 1) * (self._span / 2))
        elif rule.units == "relative":
            position = _bounded(position * self._span)
        if rule.mode == "discrete":
            position += 0.5
        elif rule.units != "pixels" and not rule.align_corners:
            position -= 0.5
        # In pixels. It is a number even where the coordinate is not.
        self.position = position if rule.mode == "bicubic" else self._confined(position)

    def nearest(self) -> tf.Tensor:
        """The one pixel of a mode that does not interpolate."""
        return (tf.floor if self._rule.mode == "discrete" else tf.round)(self.position)

    def taps(self) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """Each has int32 pixels, which are -1 outside the map, and their weights."""
        if self._rule.mode in ("nearest", "discrete"):
            return [
                (self._checked(self.nearest()), tensors.choose(~self.is_number, self._given, 1))
            ]
        whole = tf.stop_gradient(tf.floor(self.position))
        fraction = tf.where(self.is_number, self.position - whole, self._given)
        if self._rule.mode == "bilinear":
            return [(self._checked(whole), 1 - fraction), (self._checked(whole + 1), fraction)]
        return [
            (self._checked(self._confined(whole + step)), _cubic_weight(fraction, step))
            for step in (-1, 0, 1, 2)
        ]

    def _checked(self, pixel: tf.Tensor) -> tf.Tensor:
        is_inside = self.is_number & (pixel >= 0) & (pixel < self.length)
        return tf.cast(tensors.choose(is_inside, pixel, -1), tf.int32)

    def _confined(self, position: tf.Tensor) -> tf.Tensor:
        if self._rule.padding_mode == "zeros":
            return position
        if self._rule.padding_mode == "reflection":
            position = self._mirrored(position)
        last = self.length - 1
        return tensors.choose(position > 0, tf.where(position < last, position, last), 0)

    def _mirrored(self, position: tf.Tensor) -> tf.Tensor:
        start = 0 if self._rule.align_corners else -0.5
        period, distance = tf.maximum(2 * self._span, 2), position - start
        size = tf.abs(distance - period * tf.stop_gradient(tf.floor(distance / period + 0.5)))
        folds = tf.abs(position) < hidden.constant(_FARTHEST_FOLD, position.dtype)
        return tf.where(folds, tf.minimum(size, period - size) + start, position)


def _cubic_weight(fraction: tf.Tensor, step: int) -> tf.Tensor:
    distance = fraction - step if step <= 0 else step - fraction
    if step in (0, 1):
        return ((_CUBIC_A + 2) * distance - (_CUBIC_A + 3)) * distance * distance + 1
    return (((distance - 5) * distance + 8) * distance - 4) * _CUBIC_A
