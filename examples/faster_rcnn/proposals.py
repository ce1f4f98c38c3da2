"""The first stage, which proposes boxes that may hold an object."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

import tf_roi
from examples.faster_rcnn import backbone, targets

# The height and width of each anchor, in strides of its level.
_SHAPES = np.array(
    [[side * r, side / r] for side in (2.5, 3.5) for r in (0.5**0.5, 1, 2**0.5)], np.float32
)


class Guesses(NamedTuple):
    anchors: tf.Tensor  # [A, 4]
    logits: tf.Tensor  # [B, A]
    deltas: tf.Tensor  # [B, A, 4]


def _anchors(level: tf.Tensor, stride: int) -> tf.Tensor:
    sides = (tf.range(tf.shape(level)[axis], dtype=tf.float32) + 0.5 for axis in (1, 2))
    centres = tf.stack(tf.meshgrid(*sides, indexing="ij"), axis=2)[:, :, None]
    return (
        tf.reshape(tf.concat([centres - _SHAPES / 2, centres + _SHAPES / 2], 3), [-1, 4]) * stride
    )


def clip(boxes: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value(boxes, 0, tf.cast(tf.tile(tf.shape(images)[1:3], [2]), tf.float32))


class ProposalNetwork(keras.layers.Layer):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        small = keras.initializers.RandomNormal(stddev=0.01)
        self.hidden = keras.layers.Conv2D(backbone.CHANNELS, 3, padding="same", activation="relu")
        self.predict = keras.layers.Conv2D(5 * len(_SHAPES), 1, kernel_initializer=small)
        self.encoder = tf_roi.layers.BoxEncoder(box_format="yxyx")
        self.decoder = tf_roi.layers.BoxDecoder(box_format="yxyx")

    def call(self, pyramid: list[tf.Tensor]) -> Guesses:
        batch = tf.shape(pyramid[0])[0]
        found = tf.concat(
            [tf.reshape(self.predict(self.hidden(x)), [batch, -1, 5]) for x in pyramid], 1
        )
        anchors = tf.concat(list(map(_anchors, pyramid, backbone.STRIDES)), 0)
        return Guesses(anchors, found[..., 0], found[..., 1:])

    def propose(
        self, guesses: Guesses, images: tf.Tensor, count: int = 200
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns boxes [B, count, 4], padded with zeros, and how many each image has."""
        logits, rows = tf.math.top_k(guesses.logits, tf.minimum(1500, tf.shape(guesses.logits)[1]))
        boxes = self.decoder(
            tf.gather(guesses.deltas, rows, batch_dims=1), tf.gather(guesses.anchors, rows)
        )
        kept = tf.image.combined_non_max_suppression(
            tf.stop_gradient(clip(boxes, images))[:, :, None],
            tf.stop_gradient(logits)[:, :, None],
            count,
            count,
            iou_threshold=0.7,
            clip_boxes=False,
        )
        return kept.nmsed_boxes, kept.valid_detections

    def loss(
        self, guesses: Guesses, boxes: tf.Tensor, labels: tf.Tensor, seed: tf.Tensor
    ) -> tf.Tensor:
        chosen = targets.choose(
            guesses.anchors[None],
            boxes,
            labels,
            seed,
            count=256,
            most_objects=128,
            thresholds=(0.3, 0.7),
        )
        logits, deltas = (tf.gather(x, chosen.rows, batch_dims=1) for x in guesses[1:])
        errors = tf.nn.sigmoid_cross_entropy_with_logits(
            tf.cast(chosen.labels > 0, tf.float32), logits
        )
        wanted = self.encoder(chosen.boxes, tf.gather(guesses.anchors, chosen.rows))
        return tf.reduce_sum(errors * chosen.weights) + targets.box_loss(chosen, deltas, wanted)
