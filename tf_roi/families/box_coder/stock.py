"""Box coding in stock ops. The gradients of the fused kernels come from these formulas too.

They work on all axes at once: the first half of a box's numbers, and the second.
"""

import math
from typing import Any

import tensorflow as tf

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import hidden, powers, rotation

_LEAST_SIZE = 1e-8


def _center_and_size(
    boxes: tf.Tensor, box_format: BoxFormat, offset: int
) -> tuple[tf.Tensor, tf.Tensor]:
    first, second = tf.split(boxes, 2, axis=-1)
    low, _, size = box_format.to_interval(first, second)
    return low + (size + offset) / 2, size + offset


def _safe(size: tf.Tensor) -> tf.Tensor:
    least = hidden.constant(_LEAST_SIZE, size.dtype)
    return tf.where(tf.abs(size) < least, least, tf.abs(size))


def _encode_axes(
    boxes: tf.Tensor,
    anchors: tf.Tensor,
    *variance: tf.Tensor,
    box_format: BoxFormat,
    pixel_offset: int,
) -> tf.Tensor:
    center, size = _center_and_size(boxes, box_format, pixel_offset)
    anchor_center, anchor_size = _center_and_size(anchors, box_format, pixel_offset)
    unit = _safe(anchor_size)
    deltas = tf.concat([(center - anchor_center) / unit, powers.log(_safe(size) / unit)], -1)
    return deltas / variance[0] if variance else deltas


def _decode_axes(
    deltas: tf.Tensor,
    anchors: tf.Tensor,
    *variance: tf.Tensor,
    box_format: BoxFormat,
    pixel_offset: int,
    max_log_scale: float,
) -> tf.Tensor:
    shift, log_scale = tf.split(deltas * variance[0] if variance else deltas, 2, axis=-1)
    anchor_center, anchor_size = _center_and_size(anchors, box_format, pixel_offset)
    cap = hidden.constant(max_log_scale, deltas.dtype)
    center = shift * anchor_size + anchor_center
    size = powers.exp(tf.where(log_scale > cap, cap, log_scale)) * anchor_size
    if box_format.has_center:
        return tf.concat([center - pixel_offset / 2, size - pixel_offset], -1)
    second = size if box_format.has_size else center + size / 2
    return tf.concat([center - size / 2, second - pixel_offset], -1)


def _turn(anchors: tf.Tensor, box_format: BoxFormat) -> rotation.Rotation:
    return rotation.Rotation.of(anchors[..., 4:], box_format)


def _swapped(sides: tf.Tensor) -> tf.Tensor:
    """Not by a slice, which tf2onnx gets wrong for a single box."""
    return tf.reverse(sides, [-1])


def _about_the_origin(anchors: tf.Tensor) -> tf.Tensor:
    sides = anchors[..., 2:4]
    return tf.concat([tf.zeros_like(sides), sides], -1)


def encode(
    boxes: tf.Tensor,
    anchors: tf.Tensor,
    *variance: tf.Tensor,
    anchor_frame: bool,
    swap_edges: bool,
    **settings: Any,
) -> tf.Tensor:
    box_format = settings["box_format"]
    if not box_format.is_rotated:
        return _encode_axes(boxes, anchors, *variance, **settings)
    offset, _, turn = tf.split(boxes - anchors, [2, 2, 1], -1)
    if anchor_frame:
        offset = tf.concat(_turn(anchors, box_format).to_own_frame(*tf.split(offset, 2, -1)), -1)
    full = box_format.full_turn
    least = turn = rotation.wrap(turn, full / (2 if swap_edges else 1))
    if swap_edges:
        least = rotation.wrap(turn, full / 4)
    swaps, sides = tf.abs(least - turn) > hidden.constant(full / 8, turn.dtype), boxes[..., 2:4]
    moved = tf.concat([offset, tf.where(swaps, _swapped(sides), sides)], -1)
    deltas = _encode_axes(moved, _about_the_origin(anchors), **settings)
    deltas = tf.concat([deltas, least * hidden.constant(2 * math.pi / full, turn.dtype)], -1)
    return deltas / variance[0] if variance else deltas


def decode(
    deltas: tf.Tensor,
    anchors: tf.Tensor,
    *variance: tf.Tensor,
    anchor_frame: bool,
    swap_edges: bool,
    **settings: Any,
) -> tf.Tensor:
    box_format = settings["box_format"]
    if not box_format.is_rotated:
        return _decode_axes(deltas, anchors, *variance, **settings)
    deltas, turn = tf.split(deltas * variance[0] if variance else deltas, [4, 1], -1)
    offset, sides = tf.split(_decode_axes(deltas, _about_the_origin(anchors), **settings), 2, -1)
    if anchor_frame:
        offset = tf.concat(_turn(anchors, box_format).from_own_frame(*tf.split(offset, 2, -1)), -1)
    full = box_format.full_turn
    angle = anchors[..., 4:] + turn / hidden.constant(2 * math.pi / full, turn.dtype)
    if swap_edges:
        swaps = sides[..., :1] < sides[..., 1:]
        sides = tf.where(swaps, _swapped(sides), sides)
        angle = tf.where(swaps, angle + hidden.constant(full / 4, angle.dtype), angle)
    angle = rotation.wrap(angle, full / (2 if swap_edges else 1))
    return tf.concat([anchors[..., :2] + offset, sides, angle], -1)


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
