"""The detector, which joins the stages."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

import tf_roi
from examples.faster_rcnn import backbone, data, head
from examples.faster_rcnn.labels import Example
from examples.faster_rcnn.proposals import ProposalNetwork

Found = dict[str, Any]
USUAL_DETECTIONS = 100


def fit_pyramid(sides: np.ndarray) -> tuple[list[int], list[list[float]]]:
    """The strides, and two anchor sizes for each, that cover all but the most extreme boxes."""
    low, high = np.maximum(np.quantile(sides, [0.02, 0.995]), 8).tolist()
    # An anchor that is narrower than two strides leaves gaps.
    finest = max(stride for stride in (4, 8, 16) if 2 * stride <= low)
    coarsest = 16 if high <= 96 else 32
    strides = [stride for stride in (4, 8, 16, 32) if finest <= stride <= coarsest]
    sizes = np.geomspace(low, max(high, 2 * low), 2 * len(strides))
    return strides, sizes.round(1).reshape(-1, 2).tolist()


def fit_max_detections(examples: list[Example]) -> int:
    return max(USUAL_DETECTIONS, *(len(example.learnt) for example in examples))


def at_size_of(found: Found, resized: Any, original: Any) -> Found:
    """The first image's detections, without padding and in the pixels of the original image."""
    own = {
        name: values[0, : found["counts"][0]] for name, values in found.items() if name != "counts"
    }
    limits = tf.cast(tf.tile(original, [2]), tf.float32)
    boxes = own["boxes"] * limits / tf.cast(tf.tile(resized, [2]), tf.float32)
    if "masks" in own:
        own["masks"] = tf_roi.paste_masks(own["masks"], boxes, original, box_format="yxyx")
    return own | {"boxes": tf.clip_by_value(boxes, 0, limits)}


@keras.saving.register_keras_serializable(package="tf_roi_example")
class MaskRCNN(keras.Model):
    def __init__(
        self,
        classes: int,
        long_side: int,
        strides: list[int],
        anchor_sizes: list[list[float]],
        has_masks: bool,
        seed: int = 0,
        stock_pooler: bool = False,
        max_detections: int = USUAL_DETECTIONS,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.settings = {
            "classes": classes,
            "long_side": long_side,
            "strides": strides,
            "anchor_sizes": anchor_sizes,
            "has_masks": has_masks,
            "seed": seed,
            "stock_pooler": stock_pooler,
            "max_detections": max_detections,
        }
        self.max_detections = max_detections
        self.long_side, self.coarsest_stride, self.seed = long_side, strides[-1], seed
        self.backbone = backbone.build(strides)
        self.proposer = ProposalNetwork(strides, anchor_sizes)
        self.box_head = head.BoxHead(classes, strides, stock_pooler)
        self.mask_head = head.MaskHead(strides, stock_pooler) if has_masks else None
        names = ["proposal_loss", "head_loss", "mask_loss"][: 2 + has_masks]
        self.losses_so_far = [keras.metrics.Mean(name=name) for name in names]
        # The optimiser's own count leaves out the steps that overflow in float16.
        self.steps_done = self.add_weight((), "zeros", "int64", trainable=False, name="steps_done")
        self(tf.zeros([1, 64, 64, 3]))

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype_policy.name, **self.settings}

    def call(self, images: tf.Tensor) -> Found:
        """Takes images of 0 to 255, whose sides the coarsest stride divides.

        Returns padded `boxes`, `scores` and `labels`, the `counts` of each image, and `masks` of 28
        by 28 probabilities, each of which spans its box.
        """
        pyramid = self.backbone(images)
        proposals = self.proposer(pyramid).propose(tf.shape(images)[1:3], 2 * self.max_detections)
        kept = self.box_head.detect(pyramid, proposals, self.max_detections)
        found = {
            "boxes": kept.boxes,
            "scores": kept.scores,
            "labels": tf.cast(kept.labels + 1, tf.int32),
            "counts": tf.cast(kept.counts, tf.int32),
        }
        if self.mask_head:
            found["masks"] = tf.sigmoid(self.mask_head(pyramid, kept.boxes, kept.counts))
        return found

    def train_step(self, batch: data.Batch) -> dict[str, tf.Tensor]:
        # From the step, so that a resumed run draws what an unbroken one would.
        seeds = [tf.stack([2 * self.steps_done + stage, self.seed]) for stage in (0, 1)]
        with tf.GradientTape() as tape:
            pyramid = self.backbone(batch.images)
            guesses = self.proposer(pyramid)
            chosen, boxes = head.choose(guesses.propose(batch.sizes), batch, seeds[1])
            losses = [guesses.loss(batch.boxes, seeds[0])] + [
                own.loss(pyramid, chosen, boxes, batch)
                for own in (self.box_head, self.mask_head)
                if own
            ]
            total = self.optimizer.scale_loss(sum(losses))
        self.optimizer.apply(tape.gradient(total, self.trainable_weights), self.trainable_weights)
        self.steps_done.assign_add(1)
        for metric, loss in zip(self.losses_so_far, losses, strict=True):
            metric.update_state(loss)
        return {metric.name: metric.result() for metric in self.losses_so_far}

    def detect(self, image: tf.Tensor) -> Found:
        """For one uint8 image [H, W, 3]: `boxes` in its pixels, `scores`, `labels` and `masks`."""
        resized = data.resize(image, self.long_side)
        size = tf.shape(resized)[:2]
        extra = -size % self.coarsest_stride
        padded = tf.pad(resized, [[0, extra[0]], [0, extra[1]], [0, 0]])
        found = self(tf.ensure_shape(padded, [None, None, 3])[None])
        return at_size_of(found, size, tf.shape(image)[:2])
