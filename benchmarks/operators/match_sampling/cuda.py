"""Sampling's raw op, for the GPU's benchmark."""

import numpy as np

from benchmarks.gpu.variants import as_variant
from benchmarks.operators.match_sampling import DrawTask
from benchmarks.tasks import Variant
from harness.device import Device
from harness.raw_ops.matching import sample_op


def variant(device: Device, task: DrawTask, dtype: str) -> Variant:
    states, seed = device.upload(task.states), device.upload(np.array([1, 2]))
    op = sample_op(states, seed, task.count, task.object_share)
    return as_variant([op], finish=lambda found: task.summary(found[0]))
