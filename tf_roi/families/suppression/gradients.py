"""The gradient of non-maximum suppression, in stock ops.

Every scatter here writes each place once at most, zeros aside, so no result depends on an order.
"""

from typing import Any

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core.gradients import attributes_of, shape_of
from tf_roi.core.maths import tensors


def pull_back(
    op: tf.Operation, boxes_gradient: tf.Tensor, scores_gradient: tf.Tensor, *_: Any
) -> list[tf.Tensor | None]:
    columns = attributes_of(op, "box_format")["box_format"].columns
    boxes, scores = op.inputs[:2]
    _, found_scores, labels, rows, counts = op.outputs
    # [B, N, 1 or C, columns] and [B, N, C], whatever ranks they came in.
    all_boxes, all_scores = _in_batch(boxes, counts, [columns]), _in_batch(scores, counts, [])
    slots = [tensors.sizes(all_scores, 3)[0], op.get_attr("max_detections")]
    # TensorFlow keeps int32 on the host, which would then wait for the GPU.
    rows, labels = (tf.reshape(tf.cast(x, tf.int64), slots) for x in (rows, labels))
    images = tf.zeros_like(rows) + tf.cast(tf.range(slots[0]), tf.int64)[:, None]
    is_kept = rows >= 0

    def places_in(table: tf.Tensor) -> tf.Tensor:
        return tf.stack([images, rows, tf.minimum(labels, _size(table, 2) - 1)], 2)

    result: list[tf.Tensor | None] = [None] * len(op.inputs)
    if _tf_private.wants_gradient(op, 0):
        slopes = tf.reshape(boxes_gradient, [*slots, columns])
        slopes = tensors.choose(is_kept[:, :, None], slopes, 0)
        places = places_in(all_boxes)
        most_repeats = min(slots[1], all_scores.shape[2] or slots[1])
        if most_repeats > 1 and all_boxes.shape[2] in (1, None):
            places, slopes = _sum_repeats(places, slopes, _size(all_boxes, 2), most_repeats)
        result[0] = tf.reshape(_scatter(places, slopes, all_boxes), tf.shape(boxes))
    if _tf_private.wants_gradient(op, 1):
        slopes = tensors.choose(is_kept, tf.reshape(scores_gradient, slots), 0)
        places = places_in(all_scores)
        if float(op.get_attr("soft_sigma")):
            before, after = _gather(all_scores, places), tf.reshape(found_scores, slots)
            has_changed = is_kept & (before > 0) & tf.not_equal(before, after)
            slopes *= tf.stop_gradient(tensors.choose(has_changed, after / before, 1))
        result[1] = tf.reshape(_scatter(places, slopes, all_scores), tf.shape(scores))
    return result


def _in_batch(tensor: tf.Tensor, counts: tf.Tensor, inner: list[int]) -> tf.Tensor:
    """As [B, N, 1 or C, *inner]. XLA cannot follow sizes through the second way."""
    if tensor.shape.rank is not None and counts.shape.rank is not None:
        tensor = tensor if counts.shape.rank else tf.expand_dims(tensor, 0)
        return tensor if tensor.shape.rank == 3 + len(inner) else tf.expand_dims(tensor, 2)
    images, rows = tf.size(counts), tf.shape(tensor)[tf.rank(counts)]
    classes = tf.size(tensor) // tf.maximum(images * rows * tensors.product(inner), 1)
    return tf.reshape(tensor, [images, rows, classes, *inner])


def _size(table: tf.Tensor, axis: int) -> tf.Tensor:
    return tf.shape(table, tf.int64)[axis]


def _is_known_to_have_values(table: tf.Tensor) -> bool:
    return bool(table.shape.num_elements())


def _with_spare_places(table: tf.Tensor) -> tf.Tensor:
    """Nothing can index a table that turns out to be empty, not even padding."""
    return tf.pad(table, [[0, 0], [0, 1], [0, 1]] + [[0, 0]] * (table.shape.rank - 3))


def _gather(table: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    table = table if _is_known_to_have_values(table) else _with_spare_places(table)
    return tf.gather_nd(table, tf.maximum(places, 0))


def _scatter(places: tf.Tensor, values: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """The values of padding must be zeros."""
    places = tf.maximum(places, 0)
    if _is_known_to_have_values(like):
        return tf.scatter_nd(places, values, shape_of(like))
    sums = tf.tensor_scatter_nd_add(_with_spare_places(tf.zeros_like(like)), places, values)
    return sums[:, :-1, :-1]


def _sum_repeats(
    places: tf.Tensor, slopes: tf.Tensor, boxes_in_row: tf.Tensor, most_repeats: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """A box may be kept for several classes. Its first slot gets the sum, and the others zeros."""
    # Once they are sorted, a box's slots are neighbours.
    keys, order = tf.math.top_k(places[:, :, 1] * boxes_in_row + places[:, :, 2], places.shape[1])
    places, slopes = (tf.gather(x, order, batch_dims=1) for x in (places, slopes))

    def repeats_at(distance: int) -> tf.Tensor:
        is_same = tf.cast(tf.equal(keys[:, distance:], keys[:, :-distance]), tf.float32)
        return tf.pad(is_same, [[0, 0], [distance, 0]])[:, :, None] > 0

    # Each turn doubles how many of them the first has added up.
    distance = 1
    while distance < most_repeats:
        later = tensors.choose(repeats_at(distance), slopes, 0)[:, distance:]
        slopes += tf.pad(later, [[0, 0], [0, distance], [0, 0]])
        distance *= 2
    return places, tensors.choose(~repeats_at(1), slopes, 0)
