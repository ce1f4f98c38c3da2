"""The meaning of a box's numbers."""

import tensorflow as tf


def to_interval(first: tf.Tensor, second: tf.Tensor, box_format: str) -> list[tf.Tensor]:
    """Returns [low, high, size] from a box's two numbers for one axis."""
    if "center" in box_format:
        return [first - second / 2, first + second / 2, second]
    if box_format.endswith("wh"):
        return [first, first + second, second]
    return [first, second, second - first]


def from_interval(low: tf.Tensor, high: tf.Tensor, box_format: str) -> list[tf.Tensor]:
    """The reverse."""
    if "center" in box_format:
        return [(low + high) / 2, high - low]
    return [low, high - low if box_format.endswith("wh") else high]


def is_y_first(box_format: str) -> bool:
    return box_format.endswith(("yxyx", "yxhw", "zyxzyx"))
