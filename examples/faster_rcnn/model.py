"""The detector, which joins the stages."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from examples.faster_rcnn import backbone, data
from examples.faster_rcnn.head import BoxHead
from examples.faster_rcnn.proposals import ProposalNetwork, clip


class FasterRCNN(keras.Model):
    def __init__(
        self, classes: int, long_side: int, seed: int, stock_pooler: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.long_side, self.seed = long_side, seed
        self.backbone = backbone.build()
        self.proposer = ProposalNetwork()
        self.head = BoxHead(classes, long_side, stock_pooler)
        self.losses_so_far = [
            keras.metrics.Mean(name=name) for name in ("proposal_loss", "head_loss")
        ]

    def _pyramid(self, images: tf.Tensor) -> list[tf.Tensor]:
        extra = -tf.shape(images)[1:3] % backbone.STRIDES[-1]
        padded = tf.pad(images, [[0, 0], [0, extra[0]], [0, extra[1]], [0, 0]])
        return self.backbone(tf.ensure_shape(padded, [None, None, None, 3]))

    def call(self, images: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns padded `boxes`, `scores` and `labels`, and the `counts` of each image."""
        pyramid = self._pyramid(images)
        found = self.head.detect(pyramid, *self.proposer.propose(self.proposer(pyramid), images))
        return found | {"boxes": clip(found["boxes"], images)}

    def train_step(self, batch: tuple[tf.Tensor, tf.Tensor, tf.Tensor]) -> dict[str, tf.Tensor]:
        images, boxes, labels = batch
        # From the step, so that a resumed run draws what an unbroken one would.
        seeds = tf.random.split(tf.stack([tf.cast(self.optimizer.iterations, tf.int64), self.seed]))
        with tf.GradientTape() as tape:
            pyramid = self._pyramid(images)
            guesses = self.proposer(pyramid)
            proposals, _ = self.proposer.propose(guesses, images)
            losses = [
                self.proposer.loss(guesses, boxes, labels, seeds[0]),
                self.head.loss(pyramid, proposals, boxes, labels, seeds[1]),
            ]
        self.optimizer.apply(tape.gradient(losses, self.trainable_weights), self.trainable_weights)
        for metric, loss in zip(self.losses_so_far, losses, strict=True):
            metric.update_state(loss)
        return {metric.name: metric.result() for metric in self.losses_so_far}

    def detect(self, image: tf.Tensor) -> dict[str, tf.Tensor]:
        """For one uint8 image [H, W, 3]: `boxes` in its pixels, `scores` and `labels`."""
        resized, scale = data.resize(image, self.long_side)
        found = self(resized[None])
        found["boxes"] /= scale
        return {
            name: found[name][0, : found["counts"][0]] for name in ("boxes", "scores", "labels")
        }

    def export_detector(self, folder: Path) -> None:
        archive = keras.export.ExportArchive()
        archive.track(self)
        archive.add_endpoint(
            "detect", self.detect, [tf.TensorSpec([None, None, 3], tf.uint8, "image")]
        )
        archive.write_out(str(folder), verbose=False)
