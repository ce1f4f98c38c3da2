"""Deformable attention with gathers."""

import functools
from collections.abc import Iterator

import tensorflow as tf

from benchmarks.operators.attention import AttentionTask, AttentionWorkload
from benchmarks.peers.gathers import bilinear, timed
from benchmarks.tasks import Variant


def attend(
    work: AttentionWorkload, values: tf.Tensor, points: tf.Tensor, weights: tf.Tensor
) -> tf.Tensor:
    images, pixels, heads, depth = values.shape
    table, (x, y) = tf.reshape(values, [-1, depth]), tf.unstack(points, axis=-1)
    planes = tf.range(images)[:, None, None, None] * pixels * heads + tf.range(heads)[:, None]

    def of_levels() -> Iterator[tf.Tensor]:
        for (height, width), its_pixels, own in work.levels():
            position = x[..., own] * width - 0.5, y[..., own] * height - 0.5
            first = planes + its_pixels.start * heads
            samples = bilinear(table, first, heads, *position, height, width, weights[..., own])
            yield tf.reduce_sum(samples, 3)

    return tf.reshape(tf.add_n(list(of_levels())), [images, -1, heads * depth])


def variants(task: AttentionTask, way: str = "graph") -> dict[str, Variant]:
    return timed(task, functools.partial(attend, task.work), way)
