"""tf_roi, called through its public functions."""

from typing import Any

import tensorflow as tf

import tf_roi
from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.peers.tensorflow_common import eager_variants, use_cpu
from benchmarks.tasks import Variant


def variants(task: MaxPoolTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    maps = tf.constant(task.maps)

    def forward() -> Any:
        return tf_roi.max_pool_with_mask(maps, task.size, strides=task.stride, padding=task.padding)

    return eager_variants(task, forward, maps, task.values_gradient)
