"""Box coding in stock ops. The gradients of the fused kernels come from these formulas too.

Each function takes tensors of `[..., 4]`, and works on both axes at once: a box's first two numbers
and its last two.
"""

from typing import Any

import tensorflow as tf

from tf_roi.stock import exact
from tf_roi.stock.box_format import to_interval

_LEAST_SIZE = 1e-8


def _center_and_size(boxes: tf.Tensor, box_format: str, offset: int) -> tuple[tf.Tensor, tf.Tensor]:
    first, second = tf.split(boxes, 2, axis=-1)
    low, _, size = to_interval(first, second, box_format)
    return low + (size + offset) / 2, size + offset


def _safe(size: tf.Tensor) -> tf.Tensor:
    least = exact.constant(_LEAST_SIZE, size.dtype)
    return tf.where(tf.abs(size) < least, least, tf.abs(size))


def encode(
    boxes: tf.Tensor, anchors: tf.Tensor, *variance: tf.Tensor, box_format: str, pixel_offset: int
) -> tf.Tensor:
    center, size = _center_and_size(boxes, box_format, pixel_offset)
    anchor_center, anchor_size = _center_and_size(anchors, box_format, pixel_offset)
    unit = _safe(anchor_size)
    deltas = tf.concat([(center - anchor_center) / unit, tf.math.log(_safe(size) / unit)], -1)
    return deltas / variance[0] if variance else deltas


def decode(
    deltas: tf.Tensor,
    anchors: tf.Tensor,
    *variance: tf.Tensor,
    box_format: str,
    pixel_offset: int,
    max_log_scale: float,
) -> tf.Tensor:
    shift, log_scale = tf.split(deltas * variance[0] if variance else deltas, 2, axis=-1)
    anchor_center, anchor_size = _center_and_size(anchors, box_format, pixel_offset)
    cap = exact.constant(max_log_scale, deltas.dtype)
    center = shift * anchor_size + anchor_center
    size = tf.exp(tf.where(log_scale > cap, cap, log_scale)) * anchor_size
    if "center" in box_format:
        return tf.concat([center - pixel_offset / 2, size - pixel_offset], -1)
    second = size if box_format.endswith("wh") else center + size / 2
    return tf.concat([center - size / 2, second - pixel_offset], -1)


def paired(inputs: list[tf.Tensor]) -> list[tf.Tensor]:
    """Adds the dimensions of 1 that make pairwise coding a broadcast."""
    rows, anchors, *variance = inputs

    def before_anchors(tensor: tf.Tensor) -> tf.Tensor:
        if tensor.shape.rank is not None:
            return tf.expand_dims(tensor, -3) if tensor.shape.rank > 1 else tensor
        shape = tf.shape(tensor)
        return tf.reshape(tensor, tf.concat([shape[:-2], [1], shape[-2:]], 0))

    return [tf.expand_dims(rows, -2), *map(before_anchors, [anchors, *variance])]


def encode_boxes(
    boxes: tf.Tensor,
    anchors: tf.Tensor,
    variance: list[tf.Tensor],
    *,
    pairwise: bool,
    **settings: Any,
) -> tf.Tensor:
    inputs = [boxes, anchors, *variance]
    return encode(*(paired(inputs) if pairwise else inputs), **settings)


def decode_boxes(
    deltas: tf.Tensor,
    anchors: tf.Tensor,
    variance: list[tf.Tensor],
    *,
    pairwise: bool,
    max_log_scale: str,
    **settings: Any,
) -> tf.Tensor:
    inputs = [deltas, anchors, *variance]
    return decode(
        *(paired(inputs) if pairwise else inputs), max_log_scale=float(max_log_scale), **settings
    )
