"""Prints a digest of the results and gradients of each record's large cases."""

import hashlib
import pickle
import sys
from pathlib import Path

import tensorflow as tf

from tests.support import helpers


def _digest(case):
    """Of the results, and of the gradient of every float argument that has one."""
    arguments = case.arguments(helpers.tensor)
    sources = [x for x in tf.nest.flatten(arguments) if x.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        results = tf.nest.flatten(case.call(*arguments))
    gradients = [x for x in tape.gradient(results[0], sources, results[0]) if x is not None]
    return hashlib.sha256(b"".join(x.numpy().tobytes() for x in results + gradients)).hexdigest()


def main():
    """Takes a file of pickled cases, and the number of threads."""
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(int(sys.argv[2]))
    for case in pickle.loads(Path(sys.argv[1]).read_bytes()):
        print(_digest(case))
