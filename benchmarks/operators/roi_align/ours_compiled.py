"""tf_roi's RoIAlign inside a program that XLA compiles."""

import tensorflow as tf

from benchmarks.operators.roi_align import ours
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant


def variants(task: RoiTask) -> dict[str, Variant]:
    function, inputs = ours.align_program(task)
    compiled = tf.function(function, jit_compile=True, autograph=False)
    return {"compiled": ours.align_variant(task, compiled, inputs)}
