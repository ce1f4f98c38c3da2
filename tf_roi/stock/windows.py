"""The maximum over rectangles of pixels, which RoIPool and max pooling share."""

from typing import NamedTuple

import tensorflow as tf

from tf_roi.stock import exact, tensors


class Windows(NamedTuple):
    """Along one axis: the first and last pixel of each window, and how many the longest has."""

    first: tf.Tensor
    last: tf.Tensor
    longest: tensors.Size


def maximum(
    table: tf.Tensor,
    first_row: tf.Tensor,
    width: tensors.Size,
    y: Windows,
    x: Windows,
    shape: list[tensors.Size],
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns values and int32 indices of `shape`, [K, h, w, C], which the others broadcast to.

    The search has no gradient. The values are read afterwards, and that has one.
    """
    searched, is_empty = tf.stop_gradient(table), (y.last < y.first) | (x.last < x.first)

    def pixel_at(down: tensors.Size, across: tensors.Size) -> tf.Tensor:
        # A short window repeats its last pixel, which cannot win a second time.
        pixel = tf.minimum(y.first + down, y.last) * width + tf.minimum(x.first + across, x.last)
        return tf.where(is_empty, -1, pixel)

    def row_of(pixel: tf.Tensor) -> tf.Tensor:
        return tf.where(pixel < 0, 0, first_row + pixel)

    def step(down: tensors.Size, across: tensors.Size, state: list[tf.Tensor]) -> list[tf.Tensor]:
        pixel = pixel_at(down, across)
        return tensors.keep_first_maximum(state, tensors.read(searched, row_of(pixel)), pixel)

    start = [
        tf.fill(shape, exact.constant(float("-inf"), table.dtype)),
        tf.zeros(shape, tf.int32) + pixel_at(0, 0),
    ]
    _, indices = tensors.fold_grid(step, y.longest, x.longest, start)
    return tensors.read_each(table, row_of(indices)), indices
