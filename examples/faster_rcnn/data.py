"""Makes batches. They all have one shape, so that XLA compiles once.

Each depends only on the seed and the step, so that a run can resume.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from PIL import Image
from pycocotools import mask as run_lengths

from examples.faster_rcnn.labels import Example, load_image


class Batch(NamedTuple):
    images: Any  # [B, H, W, 3]
    sizes: Any  # [B, 2]: each image's own, before its padding.
    boxes: Any  # [B, M, 4], padded with zeros.
    labels: Any  # [B, M]
    masks: Any  # [B, M, H, W], from 0 to 255. M is 0 in data without masks.
    has_mask: Any  # [B, M]


def resized_size(size: Any, long_side: int) -> tf.Tensor:
    size = tf.cast(size, tf.float32)
    return tf.cast(tf.maximum(tf.round(size * long_side / tf.reduce_max(size)), 1), tf.int32)


def resize(image: Any, long_side: int) -> tf.Tensor:
    return tf.image.resize(image, resized_size(tf.shape(image)[:2], long_side), antialias=True)


def canvas_for(examples: Sequence[Example], long_side: int, multiple: int) -> tuple[int, int]:
    """The smallest size that holds each of the resized images."""
    sizes = {example.size for example in examples}
    height, width = np.max([resized_size(size, long_side) for size in sizes], 0).tolist()
    return height + -height % multiple, width + -width % multiple


def box_sides(examples: Sequence[Example], long_side: int) -> np.ndarray:
    """The square root of each box's area, once its image is resized."""
    return np.array(
        [
            np.prod(np.subtract(found.box[2:], found.box[:2])) ** 0.5 * long_side / max(own.size)
            for own in examples
            for found in own.learnt
        ]
    )


def has_masks(examples: Sequence[Example]) -> bool:
    return any(found.mask for example in examples for found in example.learnt)


def _fill(row: Batch, example: Example, classes: list[str], long_side: int, flips: bool) -> None:
    image, order = resize(load_image(example.image), long_side).numpy(), -1 if flips else 1
    row.sizes[:] = height, width = image.shape[:2]
    row.images[:height, :width] = image[:, ::order]
    for slot, found in enumerate(example.learnt):
        top, left, bottom, right = found.box * np.tile(row.sizes / example.size, 2)
        left, right = (width - right, width - left) if flips else (left, right)
        row.boxes[slot] = top, left, bottom, right
        row.labels[slot] = 1 + classes.index(found.name)
        if found.mask:
            mask = Image.fromarray(run_lengths.decode(found.mask) * 255)
            mask = mask.resize((width, height), Image.Resampling.BILINEAR)
            row.masks[slot, :height, :width] = np.asarray(mask)[:, ::order]
            row.has_mask[slot] = 1


def batches(
    examples: Sequence[Example],
    classes: list[str],
    long_side: int,
    canvas: tuple[int, int],
    batch_size: int,
    steps: range,
    seed: int,
) -> tf.data.Dataset:
    most = max(1, *(len(example.learnt) for example in examples))
    specs = Batch(
        tf.TensorSpec([batch_size, *canvas, 3]),
        tf.TensorSpec([batch_size, 2]),
        tf.TensorSpec([batch_size, most, 4]),
        tf.TensorSpec([batch_size, most], tf.int64),
        tf.TensorSpec([batch_size, most * has_masks(examples), *canvas], tf.uint8),
        tf.TensorSpec([batch_size, most]),
    )
    rng, count = np.random.default_rng(seed), steps.stop * batch_size
    order = np.concatenate(
        [rng.permutation(len(examples)) for _ in range(count // len(examples) + 1)]
    )
    flips = rng.random(count) < 0.5

    def generate() -> Iterator[Batch]:
        for step in steps:
            batch = Batch._make(np.zeros(spec.shape, spec.dtype.as_numpy_dtype) for spec in specs)
            for draw, row in enumerate(zip(*batch, strict=True), step * batch_size):
                _fill(Batch(*row), examples[order[draw]], classes, long_side, flips[draw])
            yield batch

    return tf.data.Dataset.from_generator(generate, output_signature=specs).prefetch(1)
