"""What TensorFlow offers without tf_roi."""

import functools
from typing import Any

import tensorflow as tf

from benchmarks.operators.box_coder import CoderTask
from benchmarks.peers.tensorflow_common import use_cpu
from benchmarks.tasks import Variant


def variants(task: CoderTask) -> dict[str, Variant]:
    """The plain formula, written on single coordinates and on pairs of them, under XLA."""
    use_cpu(task.threads)
    inputs = (
        tf.constant(task.rows if task.decodes else task.rows[:, None]),
        tf.constant(task.anchors),
    )
    center_variance, size_variance = task.variance[1:3]

    def code_axes(a: Any, b: Any, low: Any, high: Any) -> tuple[Any, Any]:
        size, center = high - low, (low + high) / 2
        if not task.decodes:
            return ((a + b) / 2 - center) / size / center_variance, tf.math.log(
                (b - a) / size
            ) / size_variance
        center += a * center_variance * size
        half = tf.exp(tf.minimum(b * size_variance, task.max_log_scale)) * size / 2
        return center - half, center + half

    def on_pairs(rows: tf.Tensor, anchors: tf.Tensor) -> tf.Tensor:
        return tf.concat(code_axes(*tf.split(rows, 2, -1), *tf.split(anchors, 2, -1)), -1)

    def on_coordinates(rows: tf.Tensor, anchors: tf.Tensor) -> tf.Tensor:
        own, theirs = tf.unstack(rows, axis=-1), tf.unstack(anchors, axis=-1)
        x, y = (code_axes(*own[axis::2], *theirs[axis::2]) for axis in (0, 1))
        return tf.stack([x[0], y[0], x[1], y[1]], -1)

    return {
        formula.__name__: Variant(
            functools.partial(tf.function(formula, jit_compile=True, autograph=False), *inputs),
            lambda result: [result.numpy()],
        )
        for formula in (on_pairs, on_coordinates)
    }
