"""Chooses the anchors or proposals that a step learns from, and what each should become."""

from typing import NamedTuple

import tensorflow as tf


class Targets(NamedTuple):
    rows: tf.Tensor  # [B, count]: which candidates were chosen.
    labels: tf.Tensor  # [B, count]
    boxes: tf.Tensor  # [B, count, 4]: the nearest true box.
    weights: tf.Tensor  # [B, count]: adds up to 1, and is 0 where there were too few candidates.


def _overlaps(candidates: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
    """Intersection over union, [B, N, M]."""
    a, b = tf.unstack(candidates[:, :, None], axis=3), tf.unstack(boxes[:, None], axis=3)
    height, width = (
        tf.nn.relu(tf.minimum(a[i + 2], b[i + 2]) - tf.maximum(a[i], b[i])) for i in (0, 1)
    )
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return tf.math.divide_no_nan(height * width, areas - height * width)


def choose(
    candidates: tf.Tensor,
    boxes: tf.Tensor,
    labels: tf.Tensor,
    seed: tf.Tensor,
    *,
    count: int,
    most_objects: int,
    thresholds: tuple[float, float],
) -> Targets:
    """A candidate is background below the first threshold. It is an object from the second on, or
    if none is nearer to some true box. One without area is padding."""
    overlaps = _overlaps(candidates, boxes) * tf.cast(labels > 0, tf.float32)[:, None]
    best, nearest = tf.reduce_max(overlaps, 2), tf.argmax(overlaps, 2)
    is_closest = tf.reduce_any(
        (overlaps >= tf.reduce_max(overlaps, 1, keepdims=True)) & (overlaps > 0), 2
    )
    is_object = (best >= thresholds[1]) | is_closest
    has_area = tf.reduce_all(candidates[..., 2:] > candidates[..., :2], 2)
    is_background = (best < thresholds[0]) & ~is_object & has_area

    lots = tf.random.stateless_uniform(tf.shape(best), seed)
    object_lots = tf.where(is_object, lots, -1)
    cut = tf.math.top_k(object_lots, tf.minimum(most_objects, tf.shape(best)[1])).values[:, -1:]
    priority = tf.where(is_object & (lots >= cut), 2.0, tf.where(is_background, lots, -1))
    priority, rows = tf.math.top_k(priority, tf.minimum(count, tf.shape(best)[1]))
    nearest, used = tf.gather(nearest, rows, batch_dims=1), tf.cast(priority >= 0, tf.float32)
    return Targets(
        rows,
        tf.where(priority > 1, tf.gather(labels, nearest, batch_dims=1), 0),
        tf.gather(boxes, nearest, batch_dims=1),
        used / tf.maximum(tf.reduce_sum(used), 1),
    )


def box_loss(targets: Targets, deltas: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    errors = tf.reduce_sum(tf.abs(deltas - wanted), 2)
    return tf.reduce_sum(tf.where(targets.labels > 0, errors, 0) * targets.weights)
