"""tf_roi, called through its public function."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.match_sampling import DrawTask
from benchmarks.peers.tensorflow_common import use_cpu
from benchmarks.tasks import Variant


def variants(task: DrawTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    states, seed = tf.constant(task.states), tf.constant([1, 2])

    def run() -> tf_roi.Samples:
        return tf_roi.sample_matches(
            states, task.count, seed=seed, max_object_share=task.object_share
        )

    return {"eager": Variant(run, lambda samples: task.summary(samples.indices.numpy()))}
