"""Suppression by a loop in which each turn keeps the best candidate that every image has left.

Soft suppression has no other way. XLA needs it too, since it can bound every shape here.
"""

import dataclasses
from collections.abc import Callable

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core.maths import figures, hidden, tensors
from tf_roi.families.suppression.settings import NO_LIMIT
from tf_roi.families.suppression.stock_batch import Batch, Kept, Rules, first_highest, with_one_more


@dataclasses.dataclass
class _Candidates:
    """Each is [B, K], in the order of the input. The last is no candidate, but padding."""

    is_real: tf.Tensor
    index: tf.Tensor  # Counts through an image's rows, and in a row through the classes.
    numbers: tf.Tensor  # [B, K, 4]
    scores: tf.Tensor
    labels: tf.Tensor


def _gather_candidates(batch: Batch, max_candidates: int) -> _Candidates:
    boxes, scores, labels, is_real = batch.boxes, batch.scores, batch.labels, batch.are_candidates()
    columns = batch.box_format.columns
    images, rows, classes = tensors.sizes(scores, 3)
    size, boxes_in_row = rows * classes, tensors.sizes(boxes, 4)[2]
    scores, is_real = (tf.reshape(x, [images, size]) for x in (scores, is_real))
    is_real = with_one_more(is_real, False)
    if max_candidates < NO_LIMIT:
        keys = with_one_more(tf.stop_gradient(scores))
        is_real = tensors.mark_highest(keys, tf.minimum(max(max_candidates, 1), size + 1), is_real)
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


def _choose(given: _Candidates, batch: Batch, rules: Rules) -> list[tf.Tensor]:
    """Returns the places of the kept candidates, [B, M]; and the last score of each, [B, K]."""
    images, count = tensors.sizes(given.index, 2)
    places, padding = tf.range(count)[None], count - 1
    overlaps_with = comparer(batch.figure(given.numbers), rules.iou_mode)
    sigma, max_detections = float(rules.soft_sigma), rules.max_detections
    rate = hidden.constant(-0.5 / sigma if sigma else 0, given.scores.dtype)

    def keep_next(slot: tf.Tensor, *state: tf.Tensor) -> list[tf.Tensor]:
        is_alive, kept, scores, of_label = state
        place = first_highest(is_alive, scores, padding)
        iou = overlaps_with(place)
        shares_label = tf.equal(given.labels, tensors.take(given.labels, place))
        is_alive &= tf.not_equal(places, place)
        is_rival = is_alive if rules.across_classes else is_alive & shares_label
        if sigma:
            decayed = scores * tf.exp(iou * iou * rate)
            fades = is_rival & (iou > 0) & (scores > 0) & tensors.is_finite(scores)
            scores = tf.where(fades, decayed, scores)
            for threshold in batch.score_threshold:
                is_alive &= scores > threshold
        else:
            is_alive &= ~(is_rival & (iou > batch.iou_threshold))
        if rules.limits_classes:
            of_label += tf.cast(shares_label, tf.int32)
            is_alive &= of_label < rules.max_per_class
        kept = tf.where(tf.equal(tf.range(max_detections)[None], slot), place, kept)
        return [is_alive, kept, scores, of_label]

    def goes_on(slot: tf.Tensor, is_alive: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
        return (slot < max_detections) & (tensors.count_marks(is_alive) > 0)

    start = [
        given.is_real & (rules.max_per_class > 0),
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


def suppress(batch: Batch, rules: Rules) -> Kept:
    given = _gather_candidates(batch, rules.max_candidates)
    kept, last_scores = _choose(given, batch, rules)
    labels, scores = tensors.take(given.labels, kept), tensors.take(given.scores, kept)
    if float(rules.soft_sigma):
        scores = _decayed(scores, tf.stop_gradient(tensors.take(last_scores, kept)))
    classes = tensors.sizes(batch.scores, 3)[2]
    rows = tf.where(labels >= 0, tensors.take(given.index, kept) // tf.maximum(classes, 1), -1)
    return Kept(tensors.take(given.numbers, kept), scores, labels, rows)
