"""Prints a digest of the results and gradients of problems large enough for many threads."""

import hashlib
import sys

import numpy as np
import tensorflow as tf

import tf_roi
from tests import helpers
from tests.cases.box_coder import random_boxes
from tests.cases.max_pool import PoolCase, UnpoolCase
from tests.cases.regions import boxes_over_borders
from tests.cases.roi_align import AlignCase, streamed_cases
from tests.cases.roi_pool import RoiPoolCase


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
    for channels in (3, 150):
        yield AlignCase([np.resize(x, (*x.shape[:3], channels)) for x in maps], *many[1:])
    yield streamed_cases()["gradient"]
    yield AlignCase(maps[:1], [[-3, 2, 66, 58]], [1], (190, 200))


def _other_cases():
    rng = np.random.default_rng(0)
    maps = rng.standard_normal((2, 60, 70, 43))
    yield RoiPoolCase([maps], boxes_over_borders(rng, 500, 60, 70), np.arange(500) % 2, (5, 4))
    yield PoolCase(np.tile(maps, 4), (3, 3), (1, 2), (1, 1))
    yield UnpoolCase(rng.integers(0, 40_000, (2, 40, 40, 43)), (200, 200))


def _coder_results():
    """Each input is broadcast along a different axis, so each gradient is a long sum."""
    rng = np.random.default_rng(0)
    inputs = [tf.constant(random_boxes(rng, (count,)) / 50, tf.float32) for count in (333, 1001)]
    inputs.append(tf.constant([0.1, 0.1, 0.2, 0.2]))
    for function in (tf_roi.encode_boxes, tf_roi.decode_boxes):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = function(*inputs[:2], variance=inputs[2], box_format="xyxy", pairwise=True)
        yield [tensor.numpy() for tensor in (result, *tape.gradient(result, inputs, result))]


def _digest(results):
    return hashlib.sha256(
        b"".join(array.tobytes() for array in tf.nest.flatten(results))
    ).hexdigest()


def main():
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(int(sys.argv[1]))
    for case in [*_region_cases(), *_other_cases()]:
        first, again = (_digest(helpers.run_case(case)) for _ in range(2))
        assert first == again
        print(first)
    print([_digest(helpers.box_gradient(case)) for case in _region_cases()])
    print(*map(_digest, _coder_results()))
