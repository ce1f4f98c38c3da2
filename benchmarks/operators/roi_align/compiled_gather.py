"""RoIAlign as people write it in stock ops, with gathers, under XLA. It has a fixed ratio only."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from benchmarks.peers.tensorflow_common import as_program, in_layout, restored, use_cpu
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant


def _taps(low: Any, high: Any, length: Any, bins: int, ratio: int) -> Iterator[list[Any]]:
    """Each sample's two pixels and weights, [K, bins]. The boxes are inside the image."""
    for sample in range(ratio):
        steps = (tf.range(bins, dtype=tf.float32) + (sample + 0.5) / ratio) / bins
        position = tf.clip_by_value(low - 0.5 + steps * (high - low), 0, length - 1)
        below = tf.floor(position)
        yield [
            (tf.cast(below, tf.int32), 1 - position + below),
            (tf.cast(tf.minimum(below + 1, length - 1), tf.int32), position - below),
        ]


def variants(task: RoiTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    work = task.work
    if work.sampling_ratio <= 0:
        return {}

    share = 1 / work.sampling_ratio**2 if work.mode == "avg" else 1

    def forward(maps: list[tf.Tensor], boxes: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
        table = tf.concat([tf.reshape(level, [-1, work.channels]) for level in maps], 0)
        starts = itertools.accumulate((level.shape[:3].num_elements() for level in maps), initial=0)
        facts = [
            [stride, *level.shape[1:3], start]
            for stride, level, start in zip(work.strides, maps, starts, strict=False)
        ]
        side = tf.sqrt(tf.reduce_prod(boxes[:, 2:] - boxes[:, :2], 1, keepdims=True))
        level = tf.reduce_sum(
            tf.cast(tf.constant(work.strides[1:], tf.float32) <= side * 16 / 224, tf.int32), 1
        )
        stride, height, width, start = tf.split(tf.gather(facts, level), 4, 1)
        x1, y1, x2, y2 = tf.split(boxes / tf.cast(stride, tf.float32), 4, 1)
        grid = work.output_size, work.sampling_ratio
        first = start + images[:, None] * height * width
        terms = [
            tf.gather(table, (first + y * width)[:, :, None] + x[:, None])
            * (y_weight[:, :, None] * x_weight[:, None] * share)[..., None]
            for rows in _taps(y1, y2, tf.cast(height, tf.float32), *grid)
            for columns in _taps(x1, x2, tf.cast(width, tf.float32), *grid)
            for (y, y_weight), (x, x_weight) in itertools.product(rows, columns)
        ]
        if work.mode == "max":
            terms = [tf.add_n(terms[first : first + 4]) for first in range(0, len(terms), 4)]
        return tf.add_n(terms) if work.mode == "avg" else functools.reduce(tf.maximum, terms)

    def results(returned: Any) -> list[Any]:
        crops, *gradients = restored(task, returned)
        return [task.without_padding(crops), *gradients]

    function, inputs = as_program(
        task, in_layout(task, forward), [task.maps, task.boxes, task.images]
    )
    run = functools.partial(tf.function(function, jit_compile=True, autograph=False), *inputs)
    return {"channels_last": Variant(run, results)}
