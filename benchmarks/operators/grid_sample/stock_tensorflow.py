"""Grid sampling with gathers."""

import tensorflow as tf

from benchmarks.peers.gathers import bilinear, timed
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant


def _sample(features: tf.Tensor, grid: tf.Tensor) -> tf.Tensor:
    images, height, width, channels = features.shape
    x, y = tf.unstack(grid, axis=-1)
    x, y = ((x + 1) * width - 1) / 2, ((y + 1) * height - 1) / 2
    first = tf.range(images)[:, None, None] * height * width
    return bilinear(tf.reshape(features, [-1, channels]), first, 1, x, y, height, width)


def variants(task: SamplingTask, way: str = "graph") -> dict[str, Variant]:
    return timed(task, _sample, way)
