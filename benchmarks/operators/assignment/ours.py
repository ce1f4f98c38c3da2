"""tf_roi, called through its public function."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.assignment import AssignTask
from benchmarks.peers.tensorflow_common import use_cpu
from benchmarks.tasks import Variant


def variants(task: AssignTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    costs, counts = tf.constant(task.costs), tf.constant(task.counts)
    return {
        "eager": Variant(
            lambda: tf_roi.linear_assignment(costs, column_counts=counts),
            lambda pairs: task.summary(pairs.rows.numpy()),
        )
    }
