"""What the two contestants that run in TensorFlow share."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf


@functools.cache
def use_cpu(threads: int) -> None:
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)


def with_gradients(forward: Callable[[], Any], inputs: Any, gradient: Any) -> Callable[[], Any]:
    def both_ways() -> Any:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = forward()
        # A pool gives values and indices.
        values = result[0] if isinstance(result, tuple) else result
        return result, tape.gradient(values, inputs, gradient)

    return both_ways
