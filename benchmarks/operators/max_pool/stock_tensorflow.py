"""What TensorFlow offers without tf_roi."""

from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.peers.tensorflow_common import eager_variants, use_cpu
from benchmarks.tasks import Variant


def variants(task: MaxPoolTask) -> dict[str, Variant]:
    """Its op has no explicit padding, so that is added untimed."""
    if task.axes != 2:
        return {}
    use_cpu(task.threads)
    pad, (_, height, width, channels) = task.padding, task.maps.shape
    border = [(0, 0), (pad, pad), (pad, pad), (0, 0)]
    maps = tf.constant(np.pad(task.maps, border, constant_values=-np.inf))

    def forward() -> Any:
        return tuple(tf.nn.max_pool_with_argmax(maps, task.size, task.stride, "VALID"))

    def results(returned: Any) -> list[np.ndarray]:
        values, indices, *gradients = (tensor.numpy() for tensor in tf.nest.flatten(returned))
        y, x = np.divmod(indices // channels, width + 2 * pad)
        inside = np.s_[:, pad : pad + height, pad : pad + width]
        return [values, (y - pad) * width + x - pad, *(gradient[inside] for gradient in gradients)]

    return eager_variants(task, forward, maps, task.values_gradient, results)
