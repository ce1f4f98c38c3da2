"""Prints a digest of the results and gradients of problems large enough for many threads."""

import hashlib
import sys

import numpy as np
import tensorflow as tf

from tests import helpers
from tests.cases.regions import boxes_over_borders
from tests.cases.roi_align import AlignCase


def _region_cases():
    rng = np.random.default_rng(0)
    maps = [rng.standard_normal((2, 60 // stride, 70 // stride, 43)) for stride in (1, 2)]
    crowd = np.array([10, 12, 31, 29]) + rng.normal(0, 2, (1000, 4))
    boxes = np.concatenate([crowd, boxes_over_borders(rng, 100, 60, 70)])
    many = (maps, boxes, rng.integers(0, 2, len(boxes)), (5, 4), (1, 2), None, 180)
    yield AlignCase(*many)
    yield AlignCase(*many, channels_first=True, sampling_ratio=2)
    yield AlignCase(*many, dtype="bfloat16")
    yield AlignCase(*many, dtype="float64", mode="max", sampling_ratio=2)
    yield AlignCase(*many, dtype="float16", mode="onnx_max", sampling_ratio=1)
    yield AlignCase(maps[:1], [[-3, 2, 66, 58]], [1], (190, 200))


def _digest(results):
    return hashlib.sha256(
        b"".join(array.tobytes() for array in tf.nest.flatten(results))
    ).hexdigest()


def main():
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(int(sys.argv[1]))
    for case in _region_cases():
        first, again = (_digest(helpers.run_region_case(case)) for _ in range(2))
        assert first == again
        print(first)
