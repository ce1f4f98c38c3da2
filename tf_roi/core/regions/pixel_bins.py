"""Bins of whole pixels, as RoIPool cuts a box into them along one axis."""

import tensorflow as tf

from tf_roi.core.maths import hidden, tensors, windows
from tf_roi.core.regions.stock import Regions, Side, per_box


def pixel_bins(regions: Regions, side: Side, includes_far_edge: bool = True) -> windows.Windows:
    """Without its far edge, a box does not reach the map's last pixel either."""

    def edge(coordinate: tf.Tensor) -> tf.Tensor:
        scaled = tf.cast(tf.stop_gradient(coordinate), tf.float32) * tf.cast(side.scale, tf.float32)
        whole = tf.floor(tf.minimum(tf.abs(scaled), hidden.constant(1e38, tf.float32)))
        rounded = whole + tf.cast(tf.abs(scaled) - whole >= 0.5, tf.float32)
        return per_box(tf.where(scaled < 0, -rounded, rounded))

    count, start = side.bins, edge(side.low)
    cells = tf.maximum(edge(side.high) - start + int(includes_far_edge), 1)
    size = tensors.divide(cells, count)
    reach = tf.where(regions.usable, side.length - int(not includes_far_edge), 0)
    length = per_box(hidden.cast(reach, tf.float32))
    number = hidden.cast(side.numbers, tf.float32)
    first, end = (
        tf.cast(tf.minimum(tf.maximum(start + offset, 0), length), tf.int32)
        for offset in (tf.floor(number * size), tf.math.ceil((number + 1) * size))
    )
    return windows.Windows(first, end - 1, tensors.largest(end - first), per_box(side.length))
