"""The maximum over windows of pixels, which RoIPool and max pooling share."""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from tf_roi.core.maths import hidden, tensors


class Windows(NamedTuple):
    """Along one axis: the first and last pixel of each window, and how many the longest has."""

    first: tf.Tensor
    last: tf.Tensor
    longest: tensors.Size
    length: tensors.Size  # Of the map.


def maximum(
    table: tf.Tensor,
    first_row: tf.Tensor,
    axes: Sequence[Windows],
    shape: list[tensors.Size],
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns values and int32 indices of `shape`, [K, h, w, C], which the others broadcast to.

    The search has no gradient. The values are read afterwards, and that has one.
    """
    searched = tf.stop_gradient(table)
    is_empty = functools.reduce(operator.or_, (axis.last < axis.first for axis in axes))

    def pixel_at(places: list[tensors.Size]) -> tf.Tensor:
        # A short window repeats its last pixel, which cannot win a second time.
        pixel = 0
        for axis, place in zip(axes, places, strict=True):
            pixel = pixel * axis.length + tf.minimum(axis.first + place, axis.last)
        return tf.where(is_empty, -1, pixel)

    def row_of(pixel: tf.Tensor) -> tf.Tensor:
        return tf.where(pixel < 0, 0, first_row + pixel)

    def step(places: list[tensors.Size], state: list[tf.Tensor]) -> list[tf.Tensor]:
        pixel = pixel_at(places)
        return tensors.keep_first_maximum(state, tensors.read(searched, row_of(pixel)), pixel)

    start = [
        tf.fill(shape, hidden.constant(float("-inf"), table.dtype)),
        tf.zeros(shape, tf.int32) + pixel_at([0] * len(axes)),
    ]
    _, indices = tensors.fold_grid(step, [axis.longest for axis in axes], start)
    return tensors.read_each(table, row_of(indices)), indices
