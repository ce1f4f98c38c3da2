"""The inputs of suppression and of merging, as their stock forms read them."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import figures, hidden, tensors
from tf_roi.families.suppression.settings import NO_LIMIT


class Rules(NamedTuple):
    max_detections: int
    across_classes: bool
    iou_mode: str
    max_candidates: int = NO_LIMIT
    max_per_class: int = NO_LIMIT
    soft_sigma: str = "0"

    @property
    def keeps_none(self) -> bool:
        return 0 in (self.max_detections, self.max_candidates, self.max_per_class)

    @property
    def limits_classes(self) -> bool:
        return self.max_per_class < self.max_detections


class Kept(NamedTuple):
    """Each is [B, M], best first. Padding has zeros, and -1 as its label and its row."""

    boxes: tf.Tensor  # [B, M, 4]
    scores: tf.Tensor
    labels: tf.Tensor
    rows: tf.Tensor


@dataclasses.dataclass
class Batch:
    """An op's inputs, in one form."""

    boxes: tf.Tensor  # [B, N, 1 or C, 4]
    scores: tf.Tensor  # [B, N, C]
    labels: tf.Tensor | None  # [B, N]
    is_real_row: tf.Tensor  # [B, N]
    is_bad: tf.Tensor  # [B, 1], for a count or a threshold.
    iou_threshold: tf.Tensor
    score_threshold: Sequence[tf.Tensor]
    box_format: BoxFormat
    sorts_corners: bool
    best_class_only: bool
    is_one_image: bool

    def figure(self, numbers: tf.Tensor) -> figures.Figure:
        return figures.read_boxes(tf.stop_gradient(numbers), self.box_format, self.sorts_corners)

    def takes_part(self, scores: tf.Tensor) -> tf.Tensor:
        """For whole rows of scores, as far as those alone decide it."""
        is_real = tf.equal(scores, scores)
        if self.best_class_only:
            classes = tensors.all_sizes("scores", scores)[-1]
            is_real = tf.equal(tf.range(classes), first_highest(is_real, scores, classes))
        for threshold in self.score_threshold:
            is_real &= scores > threshold
        return is_real

    def may_have_candidate(self) -> tf.Tensor:
        """[B, N], by reductions, which are quick since they write next to nothing."""
        images, rows, classes = tensors.sizes(self.scores, 3)
        # Of three axes, tf2onnx would make a pool, which refuses an empty tensor.
        scores = tf.reshape(tf.stop_gradient(self.scores), [images * rows, classes])
        may_have = self.is_real_row
        for threshold in self.score_threshold:
            # A maximum may lose any value beside a NaN, but a sum shows that there is one.
            total = tf.reduce_sum(scores, 1)
            passes = (tf.reduce_max(scores, 1) > threshold) | tf.not_equal(total, total)
            may_have &= tf.reshape(passes, [images, rows])
        return may_have

    def are_candidates(self) -> tf.Tensor:
        """[B, N, C]"""
        has_box = self.is_real_row[:, :, None] & self.figure(self.boxes).is_usable()
        return has_box & self.takes_part(self.scores)

    def as_given(self, results: list[tf.Tensor]) -> list[tf.Tensor]:
        return [tf.squeeze(result, 0) for result in results] if self.is_one_image else results


def with_one_more(table: tf.Tensor, value: float = 0) -> tf.Tensor:
    images, _, *rest = tensors.all_sizes("table", table)
    return tf.concat([table, tf.fill([images, 1, *rest], tf.constant(value, table.dtype))], 1)


def first_highest(is_alive: tf.Tensor, scores: tf.Tensor, none: tensors.Size) -> tf.Tensor:
    """Its place along the last axis, which stays. `none` is no less than any place."""
    # tf2onnx would make a pool of reduce_max, and a pool refuses an empty tensor.
    highest = -tf.reduce_min(tensors.choose(is_alive, -scores, math.inf), -1, keepdims=True)
    # In LiteRT that is never -inf, so lower scores take part too, behind all the highest.
    places = tf.range(tensors.all_sizes("scores", scores)[-1])
    ranks = tf.where(is_alive, tf.where(scores >= highest, places - none - 1, places), none)
    first = tf.reduce_min(ranks, -1, keepdims=True)
    return tf.where(first < 0, first + none + 1, first)


def read(
    boxes: tf.Tensor,
    scores: tf.Tensor,
    iou_threshold: tf.Tensor,
    score_threshold: Sequence[tf.Tensor],
    labels: Sequence[tf.Tensor],
    boxes_per_image: Sequence[tf.Tensor],
    *,
    box_format: BoxFormat,
    sorts_corners: bool = False,
    best_class_only: bool = False,
    **rules: Any,
) -> tuple[Batch, Rules]:
    """Takes an op's inputs and attributes."""
    is_one_image = len(tensors.all_sizes("boxes", boxes)) == 2
    if is_one_image:
        boxes, scores = boxes[None], scores[None]
    boxes = boxes if boxes.shape.rank == 4 else boxes[:, :, None]
    scores = scores if len(tensors.all_sizes("scores", scores)) == 3 else scores[:, :, None]
    if 0 in scores.shape[1:]:  # ONNX would read a constant 0 in a shape as "the size before".
        boxes = tf.zeros([tensors.sizes(scores, 3)[0], 1, 1, box_format.columns], boxes.dtype)
        labels = boxes_per_image = ()
        scores = boxes[..., 0] + hidden.constant(math.nan, boxes.dtype)
    images, rows, _ = tensors.sizes(scores, 3)

    is_real_row, is_bad = tensors.real_rows(boxes_per_image, images, rows)
    is_bad |= ~((iou_threshold >= 0) & (iou_threshold <= 1))
    for threshold in score_threshold:
        is_bad |= tf.not_equal(threshold, threshold)
    row_labels = None
    if labels:
        row_labels = labels[0] + tf.zeros([images, rows], labels[0].dtype)
        is_real_row &= row_labels >= 0
    thresholds: Any = tf.nest.map_structure(tf.stop_gradient, (iou_threshold, score_threshold))
    batch = Batch(
        boxes,
        scores,
        row_labels,
        is_real_row & ~is_bad,
        is_bad,
        thresholds[0],
        thresholds[1],
        box_format,
        sorts_corners,
        best_class_only,
        is_one_image,
    )
    return batch, Rules(**rules)
