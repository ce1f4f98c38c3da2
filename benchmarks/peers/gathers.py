"""Sampling as people write it in stock TensorFlow, and how any form of it is timed there."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.peers.tensorflow_common import arrays, use_cpu, with_gradients
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant


def bilinear(
    table: Any, first: Any, step: int, x: Any, y: Any, height: Any, width: Any, share: Any = 1.0
) -> tf.Tensor:
    """Positions are in pixels. A pixel's row of `table` is `first + step * (y * width + x)`."""

    def taps(position: Any, length: Any) -> list[Any]:
        below = tf.floor(position)
        pixel, fraction = tf.cast(below, tf.int32), position - below
        return [
            (tf.clip_by_value(at, 0, length - 1), tf.where((at >= 0) & (at < length), weight, 0))
            for at, weight in ((pixel, 1 - fraction), (pixel + 1, fraction))
        ]

    return tf.add_n(
        [
            tf.gather(table, first + step * (row * width + column))
            * (row_weight * column_weight * share)[..., None]
            for (row, row_weight), (column, column_weight) in itertools.product(
                taps(y, height), taps(x, width)
            )
        ]
    )


def timed(task: SamplingTask, function: Callable[..., tf.Tensor], *ways: str) -> dict[str, Variant]:
    """Each way is "eager", "graph" or "xla"."""
    use_cpu(task.threads)

    def both_ways(upstream: tf.Tensor, *inputs: tf.Tensor) -> Any:
        result, gradients = with_gradients(lambda: function(*inputs), inputs, upstream)()
        return result, list(map(tf.convert_to_tensor, gradients))  # A gather's is sparse.

    given: list[np.ndarray] = [task.upstream] * task.backward + task.inputs
    run, inputs = both_ways if task.backward else function, list(map(tf.constant, given))
    forms = {
        way: run if way == "eager" else tf.function(run, jit_compile=way == "xla", autograph=False)
        for way in ways
    }
    return {way: Variant(functools.partial(form, *inputs), arrays) for way, form in forms.items()}
