"""The angles of rotated boxes."""

import math
from typing import NamedTuple

import tensorflow as tf

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import hidden

Point = tuple[tf.Tensor, tf.Tensor]


def wrap(angle: tf.Tensor, period: float) -> tf.Tensor:
    """Into [-period / 2, period / 2). The last two steps make up for the quotient's rounding."""
    whole, half = (hidden.constant(x, angle.dtype) for x in (period, period / 2))
    angle -= whole * tf.stop_gradient(tf.floor(angle / whole + 0.5))
    angle = tf.where(angle >= half, angle - whole, angle)
    return tf.where(angle < -half, angle + whole, angle)


class Rotation(NamedTuple):
    """Counter-clockwise on a screen, where y points down."""

    cos: tf.Tensor
    sin: tf.Tensor

    @classmethod
    def of(cls, angle: tf.Tensor, box_format: BoxFormat) -> "Rotation":
        angle = -angle if box_format.is_clockwise else angle
        if not box_format.is_in_degrees:
            return cls(tf.cos(angle), tf.sin(angle))
        # Whole quarter turns are taken out first, so that they are exact.
        quarters = tf.stop_gradient(tf.floor(angle / 90 + 0.5))
        rest = (angle - 90 * quarters) * hidden.constant(math.pi / 180, angle.dtype)
        halves = tf.floor(quarters / 2)
        is_odd, sign = quarters > 2 * halves, 1 - 2 * (halves - 2 * tf.floor(halves / 2))
        cos, sin = sign * tf.cos(rest), sign * tf.sin(rest)
        return cls(tf.where(is_odd, -sin, cos), tf.where(is_odd, cos, sin))

    def from_own_frame(self, x: tf.Tensor, y: tf.Tensor) -> Point:
        return x * self.cos + y * self.sin, y * self.cos - x * self.sin

    def to_own_frame(self, x: tf.Tensor, y: tf.Tensor) -> Point:
        return x * self.cos - y * self.sin, y * self.cos + x * self.sin

    def minus(self, other: "Rotation") -> "Rotation":
        return Rotation(*other.from_own_frame(self.cos, self.sin))

    def reach(self, x: tf.Tensor, y: tf.Tensor) -> Point:
        """Half the width and height of the upright box around a turned one of these halves."""
        cos, sin = tf.abs(self.cos), tf.abs(self.sin)
        return x * cos + y * sin, x * sin + y * cos
