"""The first stage, which proposes boxes that may hold an object."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

import tf_roi
from examples.faster_rcnn import backbone, targets

_RATIOS = (0.5, 1, 2)
_PROPOSALS = 300


class Guesses(NamedTuple):
    """Each has an entry for every level."""

    anchors: list[tf.Tensor]  # [A, 4]
    deltas: list[tf.Tensor]  # [B, H, W, K * 4]
    logits: list[tf.Tensor]  # [B, H, W, K]

    def propose(self, image_size: Any, at_least: int = 0) -> tf_roi.Detections:
        count = max(_PROPOSALS, at_least)
        return tf_roi.propose_boxes(
            *self, image_size, count, box_format="yxyx", max_per_level=2 * count
        )

    def loss(self, boxes: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        anchors = tf.concat(self.anchors, 0)
        matches = tf_roi.match_boxes(anchors, boxes, box_format="yxyx", thresholds=(0.3, 0.7))
        chosen = targets.choose(matches, 256, 0.5, seed)

        def of_chosen(levels: list[tf.Tensor], *inner: int) -> tf.Tensor:
            flat = [tf.reshape(level, [tf.shape(level)[0], -1, *inner]) for level in levels]
            return chosen.of_candidates(tf.concat(flat, 1))

        errors = tf.nn.sigmoid_cross_entropy_with_logits(chosen.is_object, of_chosen(self.logits))
        wanted = tf_roi.encode_boxes(
            chosen.of_truth(boxes), tf.gather(anchors, chosen.rows), box_format="yxyx"
        )
        box_loss = chosen.box_loss(of_chosen(self.deltas, 4), wanted)
        return tf.reduce_sum(errors * chosen.weights) + box_loss


class ProposalNetwork(keras.layers.Layer):
    def __init__(self, strides: list[int], sizes: list[list[float]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.anchors = tf_roi.layers.AnchorGenerator(
            box_format="yxyx", strides=strides, sizes=sizes, aspect_ratios=_RATIOS
        )
        self.hidden = keras.layers.Conv2D(backbone.CHANNELS, 3, padding="same", activation="relu")
        # Two layers, so that int8 gives the small deltas a range of their own.
        self.refine, self.score = (
            keras.layers.Conv2D(
                numbers * len(sizes[0]) * len(_RATIOS),
                1,
                kernel_initializer=keras.initializers.RandomNormal(stddev=0.01),
                dtype="float32",
            )
            for numbers in (4, 1)
        )

    def call(self, pyramid: list[tf.Tensor]) -> Guesses:
        hidden = list(map(self.hidden, pyramid))
        return Guesses(
            self.anchors(pyramid), list(map(self.refine, hidden)), list(map(self.score, hidden))
        )
