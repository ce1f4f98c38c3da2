"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.max_unpool import UnpoolTask
from benchmarks.peers.tensorflow_common import eager_variants, use_cpu
from benchmarks.tasks import Variant


def variants(task: UnpoolTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    values, indices = map(tf.constant, (task.values, task.indices))

    def forward() -> tf.Tensor:
        return tf_roi.max_unpool(values, indices, task.size)

    return eager_variants(task, forward, values, task.maps_gradient)
