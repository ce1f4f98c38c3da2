"""Chooses the anchors or proposals that a step learns from, and what each should become."""

from typing import NamedTuple

import tensorflow as tf

import tf_roi


class Targets(NamedTuple):
    """Each is [B, count], with an image's objects first."""

    rows: tf.Tensor  # Which candidates were chosen.
    matched: tf.Tensor  # The row of the nearest true box.
    is_object: tf.Tensor  # 1 or 0.
    weights: tf.Tensor  # They add up to 1, and are 0 where there were too few candidates.

    def of_candidates(self, values: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, self.rows, batch_dims=1)

    def of_truth(self, values: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, self.matched, batch_dims=1)

    def box_loss(self, deltas: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
        errors = tf.reduce_sum(tf.abs(deltas - wanted), 2)
        return tf.reduce_sum(errors * self.is_object * self.weights)


def choose(matches: tf_roi.Matches, count: int, object_share: float, seed: tf.Tensor) -> Targets:
    samples = tf_roi.sample_matches(matches.states, count, seed=seed, max_object_share=object_share)
    is_used = tf.cast(samples.states >= 0, tf.float32)
    return Targets(
        samples.indices,
        tf.gather(matches.indices, samples.indices, batch_dims=1),
        tf.cast(samples.states > 0, tf.float32),
        is_used / tf.maximum(tf.reduce_sum(is_used), 1),
    )
