"""Makes batches. Each depends only on the seed and the step, so that a run can resume."""

import os
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from PIL import Image, ImageOps

from examples.faster_rcnn.voc import Example


def load_image(path: str | tf.Tensor) -> tf.Tensor:
    """Upright, as labelling tools show it. TensorFlow's decoder ignores a photo's orientation."""

    def read(name: bytes | np.ndarray) -> np.ndarray:
        with Image.open(os.fsdecode(np.asarray(name).item())) as image:
            upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I"):  # Converting would clip its 16 bits, and not scale them.
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return np.asarray(upright.convert("RGB"))

    return tf.ensure_shape(tf.numpy_function(read, [path], tf.uint8, False), [None, None, 3])


def resize(image: tf.Tensor, long_side: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the image, and what to multiply its boxes by."""
    size = tf.cast(tf.shape(image)[:2], tf.float32)
    new_size = tf.maximum(tf.round(size * long_side / tf.reduce_max(size)), 1)
    resized = tf.image.resize(image, tf.cast(new_size, tf.int32), antialias=True)
    return resized, tf.tile(new_size / size, [2])


def _flip(image: tf.Tensor, boxes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    top, left, bottom, right = tf.unstack(boxes, 4, axis=1)
    width = tf.cast(tf.shape(image)[1], tf.float32)
    return image[:, ::-1], tf.stack([top, width - right, bottom, width - left], axis=1)


def batches(
    examples: Sequence[Example],
    classes: list[str],
    long_side: int,
    batch_size: int,
    steps: range,
    seed: int,
) -> tf.data.Dataset:
    """Gives images [B, H, W, 3], boxes [B, M, 4] and labels [B, M]. Padding has label 0."""
    most = max(1, *(len(example.boxes) for example in examples))
    boxes, labels = (
        np.zeros((len(examples), most, 4), np.float32),
        np.zeros((len(examples), most), np.int32),
    )
    for row, example in enumerate(examples):
        boxes[row, : len(example.boxes)] = np.reshape(example.boxes, (-1, 4))
        labels[row, : len(example.boxes)] = [1 + classes.index(name) for name in example.names]
    paths = [str(example.image) for example in examples]

    rng, count = np.random.default_rng(seed), steps.stop * batch_size
    order = np.concatenate(
        [rng.permutation(len(examples)) for _ in range(count // len(examples) + 1)]
    )
    plan = order[:count], rng.random(count) < 0.5

    def load(row: tf.Tensor, flips: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        image, scale = resize(load_image(tf.gather(paths, row)), long_side)
        own = tf.gather(boxes, row) * scale
        image, own = tf.cond(flips, lambda: _flip(image, own), lambda: (image, own))
        return image, own, tf.gather(labels, row)

    data = tf.data.Dataset.from_tensor_slices(plan).skip(steps.start * batch_size)
    return data.map(load).padded_batch(batch_size, drop_remainder=True).prefetch(1)
