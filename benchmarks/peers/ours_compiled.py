"""tf_roi's RoIAlign inside a program that XLA compiles."""

import functools

import tensorflow as tf

from benchmarks.peers import ours
from benchmarks.peers.tensorflow_common import arrays
from benchmarks.tasks import RoiTask, Variant

VERSION = tf.__version__


def roi_align(task: RoiTask) -> dict[str, Variant]:
    function, inputs = ours.align_program(task)
    run = functools.partial(tf.function(function, jit_compile=True, autograph=False), *inputs)
    return {"channels_last": Variant(run, arrays)}
