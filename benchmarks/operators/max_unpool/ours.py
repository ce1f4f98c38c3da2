"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.max_unpool import UnpoolTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu, with_gradients
from benchmarks.tasks import Variant


def variants(task: UnpoolTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    values, indices, gradient = map(tf.constant, (task.values, task.indices, task.maps_gradient))

    def forward() -> tf.Tensor:
        return tf_roi.max_unpool(values, indices, task.size)

    run = with_gradients(forward, values, gradient) if task.backward else forward
    return {"eager": Variant(run, arrays)}
