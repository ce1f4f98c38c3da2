"""Suppression in stock ops. Each turn of a loop keeps the best candidate that every image has left.

TensorFlow's own ops for it know no labels, and XLA's form of them stores a matrix of all pairs.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import figures, hidden, tensors
from tf_roi.families.suppression.settings import NO_LIMIT


@dataclasses.dataclass
class Batch:
    """An op's inputs, in one form."""

    boxes: tf.Tensor  # [B, N, 1 or C, 4]
    scores: tf.Tensor  # [B, N, C]
    labels: tf.Tensor | None  # [B, N]
    is_real: tf.Tensor  # [B, N, C], whether each is a candidate.
    is_bad: tf.Tensor  # [B, 1], for a count or a threshold.
    iou_threshold: tf.Tensor
    score_threshold: Sequence[tf.Tensor]
    is_one_image: bool

    def as_given(self, results: list[tf.Tensor]) -> list[tf.Tensor]:
        return [tf.squeeze(result, 0) for result in results] if self.is_one_image else results


@dataclasses.dataclass
class _Candidates:
    """Each is [B, K], in the order of the input. The last is no candidate, but padding."""

    is_real: tf.Tensor
    index: tf.Tensor  # Counts through an image's rows, and in a row through the classes.
    numbers: tf.Tensor  # [B, K, 4]
    scores: tf.Tensor
    labels: tf.Tensor


def with_one_more(table: tf.Tensor, value: float = 0) -> tf.Tensor:
    images, _, *rest = tensors.all_sizes("table", table)
    return tf.concat([table, tf.fill([images, 1, *rest], tf.constant(value, table.dtype))], 1)


def _first_highest(is_alive: tf.Tensor, scores: tf.Tensor, none: tensors.Size) -> tf.Tensor:
    """Its place along the last axis, which stays. `none` is no less than any place."""
    # tf2onnx would make a pool of reduce_max, and a pool refuses an empty tensor.
    highest = -tf.reduce_min(tensors.choose(is_alive, -scores, math.inf), -1, keepdims=True)
    # In LiteRT that is never -inf, so lower scores take part too, behind all the highest.
    places = tf.range(tensors.all_sizes("scores", scores)[-1])
    ranks = tf.where(is_alive, tf.where(scores >= highest, places - none - 1, places), none)
    first = tf.reduce_min(ranks, -1, keepdims=True)
    return tf.where(first < 0, first + none + 1, first)


def _gather_candidates(batch: Batch, max_candidates: int, columns: int) -> _Candidates:
    boxes, scores, labels, is_real = batch.boxes, batch.scores, batch.labels, batch.is_real
    images, rows, classes = tensors.sizes(scores, 3)
    size, boxes_in_row = rows * classes, tensors.sizes(boxes, 4)[2]
    scores, is_real = (tf.reshape(x, [images, size]) for x in (scores, is_real))
    is_real = with_one_more(is_real, False)
    if max_candidates < NO_LIMIT:
        # A real -inf must come before what is dropped.
        keys = tf.maximum(tf.stop_gradient(scores), hidden.constant(scores.dtype.min, scores.dtype))
        keys = tensors.choose(is_real, with_one_more(keys), -math.inf)
        is_real &= tensors.mark_highest(keys, tf.minimum(max(max_candidates, 1), size + 1))
        is_real &= max_candidates > 0
    # XLA needs a constant. Elsewhere the loop can be spared what no image has.
    most = (
        max_candidates
        if _tf_private.is_compiling()
        else tensors.largest(tf.reduce_sum(tf.cast(is_real, tf.int32), 1))
    )
    index = tf.minimum(tensors.marked_places(is_real, tf.minimum(most, size) + 1), size)
    is_real = index < size
    row = tf.where(is_real, index // tf.maximum(classes, 1), rows)
    flat_boxes = with_one_more(tf.reshape(boxes, [images, rows * boxes_in_row, columns]))
    return _Candidates(
        is_real,
        index,
        tensors.take(flat_boxes, tf.where(tf.equal(boxes_in_row, 1), row, index)),
        tensors.take(with_one_more(scores), index),
        tensors.choose(is_real, index - row * classes, -1)
        if labels is None
        else tensors.take(with_one_more(labels, -1), row),
    )


def comparer(box: figures.Figure, mode: str) -> Callable[[tf.Tensor], tf.Tensor]:
    """Returns a function from one place in each image, [B, 1], to every box's overlap with it."""
    table = tf.stack(list(box), 2)

    def overlaps_with(place: tf.Tensor) -> tf.Tensor:
        chosen = type(box)(*tf.unstack(tensors.take(table, place), table.shape[2], axis=2))
        return figures.iou(box, chosen, mode)

    return overlaps_with


def _choose(
    given: _Candidates,
    box: figures.Figure,
    iou_threshold: tf.Tensor,
    score_threshold: Sequence[tf.Tensor],
    *,
    across_classes: bool,
    max_detections: int,
    iou_mode: str,
    sigma: float,
    max_per_class: int = NO_LIMIT,
) -> list[tf.Tensor]:
    """Returns the places of the kept candidates, [B, M]; and the last score of each, [B, K]."""
    images, count = tensors.sizes(given.index, 2)
    places, padding = tf.range(count)[None], count - 1
    overlaps_with = comparer(box, iou_mode)
    rate = hidden.constant(-0.5 / sigma if sigma else 0, box.size.dtype)

    def keep_next(slot: tf.Tensor, *state: tf.Tensor) -> list[tf.Tensor]:
        is_alive, kept, scores, of_label = state
        place = _first_highest(is_alive, scores, padding)
        iou = overlaps_with(place)
        shares_label = tf.equal(given.labels, tensors.take(given.labels, place))
        is_alive &= tf.not_equal(places, place)
        is_rival = is_alive if across_classes else is_alive & shares_label
        if sigma:
            decayed = scores * tf.exp(iou * iou * rate)
            fades = is_rival & (iou > 0) & (scores > 0) & tensors.is_finite(scores)
            scores = tf.where(fades, decayed, scores)
            for threshold in score_threshold:
                is_alive &= scores > threshold
        else:
            is_alive &= ~(is_rival & (iou > iou_threshold))
        if max_per_class < max_detections:
            of_label += tf.cast(shares_label, tf.int32)
            is_alive &= of_label < max_per_class
        kept = tf.where(tf.equal(tf.range(max_detections)[None], slot), place, kept)
        return [is_alive, kept, scores, of_label]

    def goes_on(slot: tf.Tensor, is_alive: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
        return (slot < max_detections) & (tf.reduce_sum(tf.cast(is_alive, tf.int32)) > 0)

    start = [
        given.is_real & (max_per_class > 0),
        tf.fill([images, max_detections], padding),
        tf.stop_gradient(given.scores),
        tf.zeros_like(given.index),
    ]
    return tensors.repeat(keep_next, start, goes_on)[1:3]


def _decayed(scores: tf.Tensor, decayed: tf.Tensor) -> tf.Tensor:
    """The values of `decayed`, with the slope of a score that is multiplied by a constant."""
    has_changed = tf.not_equal(scores, decayed)
    changed = tensors.choose(has_changed, scores, 1)
    return tf.where(has_changed, changed * tf.stop_gradient(decayed / changed), scores)


def read_batch(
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
) -> Batch:
    is_one_image = len(tensors.all_sizes("boxes", boxes)) == 2
    if is_one_image:
        boxes, scores = boxes[None], scores[None]
    boxes = boxes if boxes.shape.rank == 4 else boxes[:, :, None]
    scores = scores if len(tensors.all_sizes("scores", scores)) == 3 else scores[:, :, None]
    if 0 in scores.shape[1:]:  # ONNX would read a constant 0 in a shape as "the size before".
        boxes = tf.zeros([tensors.sizes(scores, 3)[0], 1, 1, box_format.columns], boxes.dtype)
        labels = boxes_per_image = ()
        scores = boxes[..., 0] + hidden.constant(math.nan, boxes.dtype)
    images, rows, classes = tensors.sizes(scores, 3)

    is_real_row, is_bad = tensors.real_rows(boxes_per_image, images, rows)
    is_bad |= ~((iou_threshold >= 0) & (iou_threshold <= 1))
    is_real = tf.equal(scores, scores)
    if best_class_only:
        is_real = tf.equal(tf.range(classes), _first_highest(is_real, scores, classes))
    for threshold in score_threshold:
        is_bad |= tf.not_equal(threshold, threshold)
        is_real &= scores > threshold
    row_labels = None
    if labels:
        row_labels = labels[0] + tf.zeros([images, rows], labels[0].dtype)
        is_real_row &= row_labels >= 0
    is_real &= (is_real_row & ~is_bad)[:, :, None]
    is_real &= figures.read_boxes(boxes, box_format, sorts_corners).is_usable()
    iou_threshold, score_threshold = tf.nest.map_structure(
        tf.stop_gradient, (iou_threshold, score_threshold)
    )
    return Batch(
        boxes, scores, row_labels, is_real, is_bad, iou_threshold, score_threshold, is_one_image
    )


def suppress(
    batch: Batch,
    *,
    box_format: BoxFormat,
    Tindex: tf.DType,
    sorts_corners: bool = False,
    max_candidates: int = NO_LIMIT,
    soft_sigma: str = "0",
    **rules: Any,
) -> list[tf.Tensor]:
    """Returns the fields of `Detections`, with a B."""
    given = _gather_candidates(batch, max_candidates, box_format.columns)
    box = figures.read_boxes(tf.stop_gradient(given.numbers), box_format, sorts_corners)
    kept, last_scores = _choose(
        given, box, batch.iou_threshold, batch.score_threshold, sigma=float(soft_sigma), **rules
    )
    found_labels, found_scores = tensors.take(given.labels, kept), tensors.take(given.scores, kept)
    if float(soft_sigma):
        found_scores = _decayed(found_scores, tf.stop_gradient(tensors.take(last_scores, kept)))
    is_found, classes = found_labels >= 0, tensors.sizes(batch.scores, 3)[2]
    rows = tf.where(is_found, tensors.take(given.index, kept) // tf.maximum(classes, 1), -1)
    return [
        tensors.take(given.numbers, kept),
        tensors.choose(~batch.is_bad, found_scores, math.nan),
        tf.cast(found_labels, Tindex),
        tf.cast(rows, Tindex),
        tf.reduce_sum(tf.cast(is_found, Tindex), 1),
    ]


def non_max_suppression(
    *inputs: Any, box_format: BoxFormat, sorts_corners: bool, best_class_only: bool, **rules: Any
) -> list[tf.Tensor]:
    reading: dict[str, Any] = {"box_format": box_format, "sorts_corners": sorts_corners}
    batch = read_batch(*inputs, best_class_only=best_class_only, **reading)
    return batch.as_given(suppress(batch, **reading, **rules))
