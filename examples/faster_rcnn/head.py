"""The second stage, which crops each proposal, names it, refines it and draws its mask.

Under mixed precision, boxes and the last layer of each head stay in float32.
"""

import contextlib
from typing import Any

import keras
import tensorflow as tf

import tf_roi
from examples.faster_rcnn import backbone, targets
from examples.faster_rcnn.data import Batch

_VARIANCE = (0.1, 0.1, 0.2, 0.2)
_SAMPLES = 128
_MOST_OBJECTS = 48
_MASKS_LEARNT = 32
MASK_SIDE = 28


def choose(proposals: tf_roi.Detections, batch: Batch, seed: tf.Tensor) -> tuple[Any, tf.Tensor]:
    """Returns the targets of a step, and their boxes."""
    # The true boxes are proposals too, so that there is something to learn from the first step.
    candidates = tf.concat([batch.boxes, proposals.boxes], 1)
    matches = tf_roi.match_boxes(
        candidates, batch.boxes, box_format="yxyx", thresholds=0.5, keep_best=False
    )
    is_real = tf.concat([batch.labels > 0, proposals.indices >= 0], 1)
    matches = matches._replace(states=tf.where(is_real, matches.states, -1))
    chosen = targets.choose(matches, _SAMPLES, _MOST_OBJECTS / _SAMPLES, seed)
    return chosen, chosen.of_candidates(candidates)


class _Head(keras.layers.Layer):
    def __init__(self, side: int, strides: list[int], stock_pooler: bool, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.side, self.stock_pooler = side, stock_pooler
        # A box then spans 7 to 14 pixels of its level.
        self.pooler = tf_roi.layers.MultilevelRoIAlign(
            side, box_format="yxyx", strides=strides, canonical_size=112, sampling_ratio=2
        )

    def crop(self, pyramid: list[tf.Tensor], boxes: tf.Tensor, counts: Any) -> tf.Tensor:
        """Returns [B * N, side, side, C]."""
        with tf_roi.portable() if self.stock_pooler else contextlib.nullcontext():
            crops = self.pooler(pyramid, boxes, boxes_per_image=counts)
        return tf.reshape(crops, [-1, self.side, self.side, backbone.CHANNELS])


class BoxHead(_Head):
    def __init__(
        self, classes: int, strides: list[int], stock_pooler: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(7, strides, stock_pooler, **kwargs)
        self.classes = classes
        self.hidden = [keras.layers.Dense(256, activation="relu") for _ in range(2)]
        self.name_it, self.refine = (
            keras.layers.Dense(
                units,
                kernel_initializer=keras.initializers.RandomNormal(stddev=deviation),
                dtype="float32",
            )
            for units, deviation in ((1 + classes, 0.01), (4 * classes, 0.001))
        )

    def call(
        self, pyramid: list[tf.Tensor], boxes: tf.Tensor, counts: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns logits [B, N, 1 + classes] and deltas [B, N, classes, 4]."""
        x = tf.reshape(self.crop(pyramid, boxes, counts), [-1, self.side**2 * backbone.CHANNELS])
        for layer in self.hidden:
            x = layer(x)
        rows = -1, boxes.shape[1]
        return (
            tf.reshape(self.name_it(x), [*rows, 1 + self.classes]),
            tf.reshape(self.refine(x), [*rows, self.classes, 4]),
        )

    def detect(
        self, pyramid: list[tf.Tensor], proposals: tf_roi.Detections, max_detections: int
    ) -> tf_roi.Detections:
        """Its labels count from 0."""
        logits, deltas = self(pyramid, proposals.boxes, proposals.counts)
        anchors = tf.expand_dims(proposals.boxes, 2)
        return tf_roi.non_max_suppression(
            tf_roi.decode_boxes(deltas, anchors, box_format="yxyx", variance=_VARIANCE),
            tf.nn.softmax(logits)[..., 1:],
            max_detections,
            box_format="yxyx",
            score_threshold=0.02,
            boxes_per_image=proposals.counts,
        )

    def loss(
        self, pyramid: list[tf.Tensor], chosen: targets.Targets, boxes: tf.Tensor, batch: Batch
    ) -> tf.Tensor:
        logits, deltas = self(pyramid, boxes)
        labels = chosen.of_truth(batch.labels) * tf.cast(chosen.is_object, tf.int64)
        errors = -tf.reduce_sum(tf.one_hot(labels, 1 + self.classes) * tf.nn.log_softmax(logits), 2)
        deltas = tf.gather(deltas, tf.maximum(labels - 1, 0), batch_dims=2)
        wanted = tf_roi.encode_boxes(
            chosen.of_truth(batch.boxes), boxes, box_format="yxyx", variance=_VARIANCE
        )
        return tf.reduce_sum(errors * chosen.weights) + chosen.box_loss(deltas, wanted)


class MaskHead(_Head):
    """One mask for each box, whatever its class. That is smaller, and about as good."""

    def __init__(self, strides: list[int], stock_pooler: bool = False, **kwargs: Any) -> None:
        super().__init__(MASK_SIDE // 2, strides, stock_pooler, **kwargs)
        self.hidden = [
            keras.layers.Conv2D(
                backbone.CHANNELS,
                3,
                padding="same",
                activation="relu",
                kernel_initializer="he_normal",
            )
            for _ in range(2)
        ]
        self.hidden.append(keras.layers.Conv2DTranspose(32, 2, 2, activation="relu"))
        self.draw = keras.layers.Conv2D(1, 1, dtype="float32")

    def call(
        self, pyramid: list[tf.Tensor], boxes: tf.Tensor, counts: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Returns logits [B, N, 28, 28]."""
        x = self.crop(pyramid, boxes, counts)
        for layer in self.hidden:
            x = layer(x)
        return tf.reshape(self.draw(x), [-1, boxes.shape[1], MASK_SIDE, MASK_SIDE])

    def loss(
        self, pyramid: list[tf.Tensor], chosen: targets.Targets, boxes: tf.Tensor, batch: Batch
    ) -> tf.Tensor:
        chosen = targets.Targets._make(values[:, :_MASKS_LEARNT] for values in chosen)
        boxes = boxes[:, :_MASKS_LEARNT]
        # Each true mask is an image with one channel, of which a box takes a crop.
        images, slots, height, width = batch.masks.shape
        wanted = tf_roi.roi_align(
            tf.reshape(batch.masks, [-1, height, width, 1]),
            tf.reshape(boxes, [-1, 4]),
            MASK_SIDE,
            box_format="yxyx",
            box_indices=tf.reshape(chosen.matched + [[i * slots] for i in range(images)], [-1]),
        )
        logits = self(pyramid, boxes)
        errors = tf.nn.sigmoid_cross_entropy_with_logits(
            tf.reshape(wanted / 255, logits.shape), logits
        )
        weights = chosen.is_object * chosen.of_truth(batch.has_mask)
        total = tf.reduce_sum(tf.reduce_mean(errors, [2, 3]) * weights)
        return total / tf.maximum(tf.reduce_sum(weights), 1)
