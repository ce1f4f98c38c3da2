"""RoIAlign as people write it in stock ops, with gathers, under XLA. It has a fixed ratio only."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from benchmarks.peers.tensorflow_common import by_level, use_cpu
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant


def neighbours(position: tf.Tensor, length: Any) -> list[Any]:
    """A sample's two pixels and weights. The boxes are inside the image."""
    last = tf.cast(length, tf.float32) - 1
    position = tf.clip_by_value(position, 0, last)
    below = tf.floor(position)
    return [
        (tf.cast(below, tf.int32), 1 - position + below),
        (tf.cast(tf.minimum(below + 1, last), tf.int32), position - below),
    ]


def _taps(low: Any, high: Any, length: Any, bins: int, ratio: int) -> Iterator[list[Any]]:
    """Those of each sample, [K, bins]."""
    for sample in range(ratio):
        steps = (tf.range(bins, dtype=tf.float32) + (sample + 0.5) / ratio) / bins
        yield neighbours(low + steps * (high - low), length)


def crop(
    table: Any, boxes: Any, first: Any, height: Any, width: Any, side: int, ratio: int, mode: str
) -> tf.Tensor:
    """`table` has a row for each pixel, and a box's map starts at its `first`, which is [K, 1]."""
    x1, y1, x2, y2 = tf.split(boxes, 4, 1)
    share = 1 / ratio**2 if mode == "avg" else 1
    terms = [
        tf.gather(table, (first + y * width)[:, :, None] + x[:, None])
        * (y_weight[:, :, None] * x_weight[:, None] * share)[..., None]
        for rows in _taps(y1, y2, height, side, ratio)
        for columns in _taps(x1, x2, width, side, ratio)
        for (y, y_weight), (x, x_weight) in itertools.product(rows, columns)
    ]
    if mode == "max":
        terms = [tf.add_n(terms[at : at + 4]) for at in range(0, len(terms), 4)]
    return tf.add_n(terms) if mode == "avg" else functools.reduce(tf.maximum, terms)


def variants(task: RoiTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    work = task.work
    if work.sampling_ratio <= 0:
        return {}

    def of_level(features: tf.Tensor, boxes: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
        _, height, width, channels = features.shape
        table, first = tf.reshape(features, [-1, channels]), images[:, None] * height * width
        return crop(
            table, boxes, first, height, width, work.output_size, work.sampling_ratio, work.mode
        )

    levels = [(x.features, x.boxes / x.stride - 0.5, x.images) for x in task.levels]
    function, inputs, results = by_level(task, of_level, levels)
    compiled = tf.function(function, jit_compile=True, autograph=False)
    return {"channels_last": Variant(functools.partial(compiled, *inputs), results)}
