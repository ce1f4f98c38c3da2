"""The second stage, which crops each proposal, names it and refines it."""

import contextlib
from typing import Any

import keras
import tensorflow as tf

import tf_roi
from examples.faster_rcnn import backbone, targets

_CROP = 7
_VARIANCE = (0.1, 0.1, 0.2, 0.2)


class BoxHead(keras.layers.Layer):
    def __init__(
        self, classes: int, long_side: int, stock_pooler: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.classes, self.stock_pooler = classes, stock_pooler
        # The usual canonical size, 224, is for images with a long side of 1333.
        self.pooler = tf_roi.layers.MultilevelRoIAlign(
            _CROP,
            box_format="yxyx",
            strides=backbone.STRIDES,
            canonical_size=224 * long_side / 1333,
            sampling_ratio=2,
        )
        self.hidden = [keras.layers.Dense(256, activation="relu") for _ in range(2)]
        small = keras.initializers.RandomNormal
        self.name_it = keras.layers.Dense(1 + classes, kernel_initializer=small(stddev=0.01))
        self.refine = keras.layers.Dense(4 * classes, kernel_initializer=small(stddev=0.001))
        self.encoder = tf_roi.layers.BoxEncoder(box_format="yxyx", variance=_VARIANCE)
        self.decoder = tf_roi.layers.BoxDecoder(box_format="yxyx", variance=_VARIANCE)

    def call(
        self, pyramid: list[tf.Tensor], proposals: tf.Tensor, counts: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns logits [B, N, 1 + classes] and deltas [B, N, classes, 4]."""
        with tf_roi.portable() if self.stock_pooler else contextlib.nullcontext():
            crops = self.pooler(pyramid, proposals, boxes_per_image=counts)
        rows = tf.unstack(tf.shape(proposals)[:2])
        x = tf.reshape(crops, [*rows, _CROP * _CROP * backbone.CHANNELS])
        for layer in self.hidden:
            x = layer(x)
        return self.name_it(x), tf.reshape(self.refine(x), [*rows, self.classes, 4])

    def detect(
        self, pyramid: list[tf.Tensor], proposals: tf.Tensor, counts: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        logits, deltas = self(pyramid, proposals, counts)
        is_real = tf.sequence_mask(counts, tf.shape(proposals)[1], tf.float32)
        scores = tf.nn.softmax(logits)[..., 1:] * is_real[..., None]
        boxes, scores, classes, counts = tf.image.combined_non_max_suppression(
            self.decoder(deltas, proposals[:, :, None]),
            scores,
            100,
            100,
            0.5,
            0.02,
            clip_boxes=False,
        )
        return {
            "boxes": boxes,
            "scores": scores,
            "labels": 1 + tf.cast(classes, tf.int32),
            "counts": counts,
        }

    def loss(
        self,
        pyramid: list[tf.Tensor],
        proposals: tf.Tensor,
        boxes: tf.Tensor,
        labels: tf.Tensor,
        seed: tf.Tensor,
    ) -> tf.Tensor:
        # The true boxes are proposals too, so that there is something to learn from the first step.
        proposals = tf.concat([proposals, boxes], 1)
        chosen = targets.choose(
            proposals, boxes, labels, seed, count=128, most_objects=48, thresholds=(0.5, 0.5)
        )
        proposals = tf.gather(proposals, chosen.rows, batch_dims=1)
        logits, deltas = self(pyramid, proposals)
        errors = -tf.reduce_sum(
            tf.one_hot(chosen.labels, 1 + self.classes) * tf.nn.log_softmax(logits), 2
        )
        deltas = tf.gather(deltas, tf.maximum(chosen.labels - 1, 0), batch_dims=2)
        wanted = self.encoder(chosen.boxes, proposals)
        return tf.reduce_sum(errors * chosen.weights) + targets.box_loss(chosen, deltas, wanted)
