"""Merging in stock ops. After suppression, each turn of a loop gathers one kept box's group."""

import math
from typing import Any

import tensorflow as tf

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import figures, tensors
from tf_roi.families.suppression import stock, stock_turns
from tf_roi.families.suppression.stock_batch import read, with_one_more


def _union(numbers: tf.Tensor, is_member: tf.Tensor, box_format: BoxFormat) -> tf.Tensor:
    """[B, 1, 4] from [B, N, 4] and [B, N, 1]."""

    def least(edges: tf.Tensor) -> tf.Tensor:
        return tf.reduce_min(tensors.choose(is_member, edges, math.inf), 1, keepdims=True)

    low, high, _ = box_format.to_interval(*tf.split(numbers, 2, -1))
    return tf.concat(box_format.from_interval(least(low), -least(-high)), -1)


def _mean(numbers: tf.Tensor, is_member: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Likewise."""
    total, weight = (
        tf.reduce_sum(tensors.choose(is_member, x, 0), 1, keepdims=True)
        for x in (numbers * weights, weights)
    )
    return figures.ratio(total, weight)


def merge_boxes(
    boxes: tf.Tensor,
    scores: tf.Tensor,
    *others: Any,
    merge: str,
    Tindex: tf.DType,
    **attributes: Any,
) -> list[tf.Tensor]:
    boxes, scores = tf.stop_gradient(boxes), tf.stop_gradient(scores)
    batch, rules = read(boxes, scores, *others, **attributes)
    box_format, max_detections = batch.box_format, rules.max_detections
    kept_boxes, *found = stock.suppress(batch, rules, Tindex)
    kept_rows = tf.cast(found[2], tf.int32)

    # The added row stands for the kept box of an image that has no more.
    is_real = with_one_more(batch.are_candidates()[:, :, 0], False)
    numbers, weights = with_one_more(batch.boxes[:, :, 0]), with_one_more(batch.scores)
    labels = None if batch.labels is None else with_one_more(batch.labels)
    has_weight = (weights > 0) & tensors.is_finite(weights)
    images, rows = tensors.sizes(is_real, 2)
    kept_rows = tf.where(kept_rows >= 0, kept_rows, rows - 1)
    overlaps_with = stock_turns.comparer(batch.figure(numbers), rules.iou_mode)

    def gather_group(slot: tf.Tensor, groups: tf.Tensor, merged: tf.Tensor) -> list[tf.Tensor]:
        row = tensors.take(kept_rows, tf.fill([images, 1], slot))
        is_kept = tf.equal(tf.range(rows)[None], row)
        joins = is_real & (groups < 0) & ~is_kept & (overlaps_with(row) > batch.iou_threshold)
        if labels is not None and not rules.across_classes:
            joins &= tf.equal(labels, tensors.take(labels, row))
        groups = tf.where(joins | is_kept, slot, groups)
        if merge == "best":
            return [groups, merged]
        is_member = (joins | is_kept)[:, :, None]
        if merge == "union":
            box = _union(numbers, is_member, box_format)
        else:
            box = _mean(numbers, is_member & has_weight, weights)
            joins &= has_weight[:, :, 0]
        changes = tf.equal(tf.range(max_detections)[None], slot) & tensors.any_in_row(joins)
        return [groups, tf.where(changes[:, :, None], box, merged)]

    groups = tf.fill([images, rows], -1)
    if max_detections:
        turns = tensors.largest(tf.cast(found[3], tf.int32))
        groups, kept_boxes = tensors.repeat(
            gather_group, [groups, kept_boxes], lambda slot, *_: slot < turns
        )
    groups = groups[:, : tensors.all_sizes("scores", scores)[-1]]
    return batch.as_given([kept_boxes, *found, tf.cast(groups, Tindex)])
