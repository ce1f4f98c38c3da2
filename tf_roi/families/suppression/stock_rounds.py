"""Hard suppression in rounds. Each sorts an image's next best candidates, and settles them.

Few candidates are ever reached, so most are never sorted and their boxes are never read. Runtimes
mistake empty tensors, so every list here has an item that is only padding.
"""

import dataclasses
from typing import Any

import tensorflow as tf

from tf_roi.core.maths import tensors
from tf_roi.families.suppression import stock_survivors
from tf_roi.families.suppression.stock_batch import Batch, Kept, Rules

_SMALLEST_ROUND = 2048
_GROWTH = 4


@dataclasses.dataclass
class _Candidates:
    """Those of all images, in the order of the input. The last of each list is padding.

    A box that is not finite is still among them.
    """

    scores: tf.Tensor
    places: tf.Tensor  # In the scores of the rows below.
    rows: tf.Tensor  # Those that may have a candidate. They count through all images.
    bounds: tf.Tensor  # [B + 1], where each image's candidates begin.
    numbers: tf.Tensor  # [B * N * (1 or C) + 1, 4]
    row_labels: tf.Tensor | None  # [B * N + 1]
    classes: tensors.Size
    boxes_in_row: tensors.Size

    def look_up(self, candidates: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Their boxes, labels and rows."""
        places = tf.gather(self.places, candidates)
        listed_rows = places // self.classes
        rows, labels = tf.gather(self.rows, listed_rows), places - listed_rows * self.classes
        boxes = rows * self.boxes_in_row + tf.minimum(labels, self.boxes_in_row - 1)
        if self.row_labels is not None:
            labels = tf.gather(self.row_labels, rows)
        return tf.gather(self.numbers, boxes), labels, rows


def _list_candidates(batch: Batch) -> _Candidates:
    images, rows, classes = tensors.sizes(batch.scores, 3)
    boxes_in_row = tensors.sizes(batch.boxes, 4)[2]
    scores = tf.reshape(batch.scores, [images * rows, classes])
    is_real_row = tf.reshape(batch.may_have_candidate(), [images * rows])
    is_listed = is_real_row | tf.equal(tf.range(images * rows), 0)  # So that the list is not empty.
    listed = tensors.places_of(is_listed)
    scores = tf.gather(scores, listed)
    is_real = batch.takes_part(tf.stop_gradient(scores)) & tf.gather(is_real_row, listed)[:, None]
    places = tensors.places_of(tensors.followed_by(tf.reshape(is_real, [tf.size(is_real)]), True))
    rows_before = tensors.counts_before(tf.reshape(is_listed, [images, rows]))
    numbers = tf.reshape(batch.boxes, [images * rows * boxes_in_row, batch.box_format.columns])
    labels = batch.labels
    return _Candidates(
        tf.gather(tensors.followed_by(tf.reshape(scores, [tf.size(scores)]), 0), places),
        places,
        tensors.followed_by(listed, images * rows),
        tf.gather(tensors.counts_before(is_real), rows_before),
        tensors.followed_by(numbers, 0),
        None if labels is None else tensors.followed_by(tf.reshape(labels, [images * rows]), -1),
        tf.maximum(classes, 1),
        tf.maximum(boxes_in_row, 1),
    )


def _suppress_image(given: _Candidates, image: tf.Tensor, batch: Batch, rules: Rules) -> tf.Tensor:
    """Returns the kept candidates, [M]."""
    begin, padding = tf.gather(given.bounds, image), tf.size(given.places) - 1
    count = tf.gather(given.bounds, image + 1) - begin
    scores = tf.slice(given.scores, [begin], [count + 1])
    most = tf.minimum(count, rules.max_detections)

    def next_round(_: tf.Tensor, *state: tf.Tensor) -> list[tf.Tensor]:
        kept, kept_count, is_left, left, room, size = state
        size = tf.minimum(size, left)
        is_new = tensors.mark_highest(scores[None], size, is_left[None])[0]
        new = tensors.places_of(is_new)
        new = tf.gather(new, tensors.best_first(tf.gather(scores, new)[None])[0]) + begin
        entrants = tf.concat([tf.slice(kept, [0], [kept_count + 1]), new], 0)
        numbers, labels, _ = given.look_up(entrants)
        box = batch.figure(numbers)
        is_real = box.is_usable() & (entrants < padding)
        admitted = tf.cumsum(tf.cast(is_real, tf.int32)) - kept_count
        field = stock_survivors.Field(box, labels, is_real & (admitted <= room), kept_count)
        survivors = stock_survivors.find(field, most, batch, rules)
        return [
            tf.gather(entrants, survivors),
            tensors.count_marks(survivors > 0),
            is_left & ~is_new,
            left - size,
            room - (tensors.count_marks(is_real) - kept_count),
            tf.minimum(size * _GROWTH, tensors.MOST_SORTED),
        ]

    def goes_on(_: tf.Tensor, *state: Any) -> tf.Tensor:
        _, kept_count, _, left, room, _ = state
        return (kept_count < most) & (left > 0) & (room > 0)

    start = [
        tf.fill([most + 1], padding),  # Padding, and then those that are kept.
        tf.constant(0),
        tf.range(count + 1) < count,
        count,
        tf.minimum(count, rules.max_candidates),
        tf.constant(min(max(_GROWTH * rules.max_detections, _SMALLEST_ROUND), tensors.MOST_SORTED)),
    ]
    kept = tensors.repeat(next_round, start, goes_on)[0]
    slots = tf.range(1, rules.max_detections + 1)
    return tf.gather(kept, tf.where(slots > most, 0, slots))


def suppress(batch: Batch, rules: Rules) -> Kept:
    given = _list_candidates(batch)
    fixed = dataclasses.replace(
        given, scores=tf.stop_gradient(given.scores), numbers=tf.stop_gradient(given.numbers)
    )
    images, rows, _ = tensors.sizes(batch.scores, 3)
    owners, padding = tf.range(images)[:, None], tf.size(given.places) - 1

    def next_image(image: tf.Tensor, kept: tf.Tensor) -> list[tf.Tensor]:
        own = _suppress_image(fixed, image, batch, rules)
        return [tf.where(tf.equal(owners, image), own[None], kept)]

    start = [tf.fill([images, rules.max_detections], padding)]
    [kept] = tensors.repeat(next_image, start, lambda image, _: image < images)
    boxes, labels, kept_rows = given.look_up(kept)
    is_kept = kept < padding
    return Kept(
        tensors.choose(is_kept[:, :, None], boxes, 0),
        tf.gather(given.scores, kept),
        tensors.choose(is_kept, labels, -1),
        tf.where(is_kept, kept_rows - owners * rows, -1),
    )
