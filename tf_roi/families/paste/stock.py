"""Pasting in stock ops: each mask is stretched along x, and then along y."""

import math
from collections.abc import Sequence

import tensorflow as tf

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import hidden, tensors


def _stretch(
    planes: tf.Tensor, low: tf.Tensor, size: tf.Tensor, is_pasted: tf.Tensor, pixels: tensors.Size
) -> tuple[tf.Tensor, tf.Tensor]:
    """[K, pixels, n] from [K, cells, n]; and [K, pixels], whether the mask reaches a pixel.

    The box's side and `is_pasted` are [K, 1].
    """
    count, cells, across = tensors.sizes(planes, 3)
    length = hidden.cast(cells, planes.dtype)
    centers = hidden.cast(tf.range(pixels), planes.dtype)[None] + 0.5
    position = (centers - low) * length / tensors.choose(is_pasted, size, 1) - 0.5
    is_reached = is_pasted & (position > -1) & (position < length) & (length > 0)
    # What misses the mask reads two rows of zeros before it.
    position = tensors.choose(is_reached, position, -2)
    fraction = (position - tf.floor(position))[:, :, None]
    table = tf.reshape(tf.pad(planes, [[0, 0], [2, 1], [0, 0]]), [count * (cells + 3), across])
    rows = tf.cast(tf.floor(position), tf.int32) + 2 + tf.range(count)[:, None] * (cells + 3)
    blend = tf.gather(table, rows) * (1 - fraction) + tf.gather(table, rows + 1) * fraction
    return blend, is_reached


def paste_masks(
    image_size: tf.Tensor,
    masks: tf.Tensor,
    boxes: tf.Tensor,
    boxes_per_image: Sequence[tf.Tensor],
    *,
    box_format: BoxFormat,
    threshold: Sequence[str],
    Tplanes: tf.DType,
) -> tf.Tensor:
    *leading, mask_height, mask_width = tensors.all_sizes("masks", masks)
    count = math.prod(leading)
    height, width = tensors.sides_in(image_size)
    columns = tf.split(tf.reshape(tf.stop_gradient(boxes), [count, 4]), 4, axis=1)
    sides = []
    for axis, pixels in zip(
        (0, 1) if box_format.is_y_first else (1, 0), (height, width), strict=True
    ):
        first, second = columns[axis::2]
        if box_format.is_relative:
            first, second = (x * hidden.cast(pixels, boxes.dtype) for x in (first, second))
        sides.append(box_format.to_interval(first, second)[::2])
    (top, box_height), (left, box_width) = sides
    is_finite = tensors.is_finite(top) & tensors.is_finite(box_height)
    is_finite &= tensors.is_finite(left) & tensors.is_finite(box_width)
    is_pasted, is_bad = is_finite & (box_height > 0) & (box_width > 0), ~is_finite
    if boxes_per_image:
        is_real, has_bad_count = tensors.real_rows(boxes_per_image, *leading)
        is_bad = tf.reshape((tf.reshape(is_bad, leading) & is_real) | has_bad_count, [count, 1])
        is_pasted &= tf.reshape(is_real, [count, 1])

    by_column = tf.transpose(tf.reshape(masks, [count, mask_height, mask_width]), [0, 2, 1])
    wide, across = _stretch(by_column, left, box_width, is_pasted, width)
    planes, down = _stretch(tf.transpose(wide, [0, 2, 1]), top, box_height, is_pasted, height)
    if threshold:
        passes = planes >= hidden.constant(float(threshold[0]), planes.dtype)
        planes = passes & down[:, :, None] & across[:, None, :]
    else:
        planes = tensors.choose(~is_bad[:, :, None], planes, math.nan)
    return tf.reshape(planes, [*leading, height, width])
