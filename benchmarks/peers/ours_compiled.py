"""tf_roi's RoIAlign inside a program that XLA compiles."""

import tensorflow as tf

from benchmarks.peers import ours
from benchmarks.tasks import RoiTask, Variant

VERSION = tf.__version__


def roi_align(task: RoiTask) -> dict[str, Variant]:
    function, inputs = ours.align_program(task)
    compiled = tf.function(function, jit_compile=True, autograph=False)
    return {"compiled": ours.align_variant(task, compiled, inputs)}
