"""RoIPool in stock ops."""

from typing import Any

import tensorflow as tf

from tf_roi.stock import exact, tensors, windows
from tf_roi.stock.regions import Regions, Side, bin_numbers, per_box


def _bins(regions: Regions, side: Side, axis: int) -> windows.Windows:
    def edge(coordinate: tf.Tensor) -> tf.Tensor:
        scaled = tf.cast(tf.stop_gradient(coordinate), tf.float32) * tf.cast(
            regions.scale, tf.float32
        )
        whole = tf.floor(tf.minimum(tf.abs(scaled), exact.constant(1e38, tf.float32)))
        rounded = whole + tf.cast(tf.abs(scaled) - whole >= 0.5, tf.float32)
        return per_box(tf.where(scaled < 0, -rounded, rounded))

    count, start = regions.output_size[axis - 1], edge(side.low)
    cells = tf.maximum(edge(side.high) - start + 1, 1)
    size = tensors.divide(cells, count)
    length = per_box(exact.cast(tf.where(regions.usable, side.length, 0), tf.float32))
    number = bin_numbers(count, axis, tf.float32)
    first, end = (
        tf.cast(tf.minimum(tf.maximum(start + offset, 0), length), tf.int32)
        for offset in (tf.floor(number * size), tf.math.ceil((number + 1) * size))
    )
    return windows.Windows(first, end - 1, tensors.largest(end - first))


def roi_pool_with_argmax(*inputs: Any, **attributes: Any) -> tuple[tf.Tensor, tf.Tensor]:
    regions = Regions(*inputs[:5], **attributes)
    crops, argmax = windows.maximum(
        tensors.pixel_table(regions.maps),
        per_box(regions.first_row),
        per_box(regions.x.length),
        _bins(regions, regions.y, 1),
        _bins(regions, regions.x, 2),
        regions.crops_shape,
    )
    return regions.in_callers_form(crops), regions.in_callers_form(tf.cast(argmax, tf.int64))


def roi_pool(*inputs: Any, **attributes: Any) -> tf.Tensor:
    return roi_pool_with_argmax(*inputs, **attributes)[0]
