"""Deformable convolution with gathers and a matrix product."""

import numpy as np
import tensorflow as tf

from benchmarks.peers.gathers import bilinear, timed
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant


def _convolve(maps: tf.Tensor, offsets: tf.Tensor, kernel: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    images, height, width, channels = maps.shape
    down, across = np.divmod(np.arange(9), 3)
    y = offsets[..., 0::2] + (np.arange(height)[:, None, None] + down - 1)
    x = offsets[..., 1::2] + (np.arange(width)[:, None] + across - 1)
    first = tf.range(images)[:, None, None, None] * height * width
    columns = bilinear(tf.reshape(maps, [-1, channels]), first, 1, x, y, height, width, mask)
    result = tf.reshape(columns, [-1, 9 * channels]) @ tf.reshape(kernel, [9 * channels, -1])
    return tf.reshape(result, [images, height, width, -1])


def variants(task: SamplingTask, way: str = "graph") -> dict[str, Variant]:
    return timed(task, _convolve, way)
