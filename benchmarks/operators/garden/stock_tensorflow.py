"""Model Garden's own function."""

import functools

import tensorflow as tf

from benchmarks.operators.garden import GardenTask
from benchmarks.operators.garden.program import garden_program
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant
from harness.peers import model_garden


def variants(task: GardenTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    function, inputs = garden_program(task, model_garden.load())
    return {
        name: Variant(functools.partial(tf.function(function, jit_compile=jit), *inputs), arrays)
        for name, jit in (("graph", False), ("xla", True))
    }
