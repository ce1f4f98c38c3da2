"""The stock sampling of the whole detector's benchmark."""

import functools

import tensorflow as tf

from benchmarks.operators.detector.stock_tensorflow import Steps
from benchmarks.operators.match_sampling import DrawTask
from benchmarks.peers.tensorflow_common import use_cpu
from benchmarks.tasks import Variant


def variants(task: DrawTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    inputs = tf.constant(task.states), task.count, task.object_share, tf.constant([1, 2])
    return {
        name: Variant(
            functools.partial(
                tf.function(Steps().sample, jit_compile=name == "xla", autograph=False), *inputs
            ),
            lambda found: task.summary(found[0].numpy()),
        )
        for name in ("graph", "xla")
    }
