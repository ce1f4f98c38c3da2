"""Matching in stock ops: one true box of each image at a time, so that no matrix is stored."""

import math
from collections.abc import Sequence

import tensorflow as tf

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import figures, hidden, tensors


def match_boxes(
    anchors: tf.Tensor,
    boxes: tf.Tensor,
    anchors_per_image: Sequence[tf.Tensor],
    boxes_per_image: Sequence[tf.Tensor],
    *,
    box_format: BoxFormat,
    thresholds: Sequence[str],
    keep_best: bool,
    Tindex: tf.DType,
) -> list[tf.Tensor]:
    anchor_count = tensors.all_sizes("anchors", anchors)[-2]
    images, box_count, _ = tensors.sizes(boxes, 3)
    is_real, has_bad_count = tensors.real_rows(anchors_per_image, images, anchor_count)
    is_real_box, has_bad_box = tensors.real_rows(boxes_per_image, images, box_count)
    anchor = figures.read_boxes(tf.stop_gradient(anchors), box_format)
    boxes = tensors.choose(is_real_box[:, :, None], tf.stop_gradient(boxes), 0)
    # One more box of zeros, since XLA cannot gather from nothing.
    true = figures.read_boxes(tf.pad(boxes, [[0, 0], [0, 1], [0, 0]]), box_format)
    has_bad_box |= tensors.any_in_row(~true.is_usable())
    is_bad = has_bad_count | (is_real & (has_bad_box | ~anchor.is_usable()))
    is_good = is_real & ~is_bad

    def compare(row: tf.Tensor, *state: tf.Tensor) -> list[tf.Tensor]:
        ious, indices, is_best = state
        box = true.map(lambda numbers: tf.gather(numbers, row[None], axis=1))
        own = tensors.choose(is_good, figures.iou(anchor, box), 0)
        if keep_best:
            is_best |= (own > 0) & tf.equal(own, tf.reduce_max(own, 1, keepdims=True))
        is_higher = own > ious
        return [tf.where(is_higher, own, ious), tf.where(is_higher, row, indices), is_best]

    # The rows after the last box with an area change nothing.
    rows = tensors.largest(tensors.choose(true.size > 0, tf.range(box_count + 1)[None] + 1, 0))
    start = [tf.zeros([images, anchor_count], dtype) for dtype in (boxes.dtype, tf.int32, tf.bool)]
    ious, indices, is_best = tensors.repeat(compare, start, lambda row, *_: row < rows)
    low, high = (hidden.constant(float(value), ious.dtype) for value in thresholds)
    has_boxes = tensors.any_in_row(true.size > 0)
    is_object = is_good & has_boxes & ((ious >= high) | is_best)
    is_background = is_good & ((ious < low) | ~has_boxes)
    states = tf.where(is_object, 1, tf.where(is_background, 0, -1))
    return [
        tf.cast(indices, Tindex),
        tf.cast(states, Tindex),
        tf.stop_gradient(tensors.choose(~is_bad, ious, math.nan)),
    ]
