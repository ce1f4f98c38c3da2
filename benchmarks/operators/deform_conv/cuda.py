"""The sampler's part of deformable convolution. The matrix product is TensorFlow's own."""

import functools

import numpy as np

from benchmarks.operators.deform_conv import TASKS
from harness import settings
from harness.device import Device, Op
from harness.raw_ops.sampling import raw_ops


def _sampler(number: int, device: Device) -> Op:
    maps, offsets, _, mask = TASKS["deform_c3"](False, 1).inputs
    images, height, width, channels = maps.shape
    y, x, down, across = np.indices((height, width, 3, 3)).reshape(4, -1)
    points = offsets.reshape(images, -1, 2)[..., ::-1] + np.stack([x + across, y + down], 1) - 1
    rows = (images, len(y), 1, 1)
    return raw_ops(
        device.upload(maps.reshape(images, -1, 1, channels)),
        device.upload(points.reshape(*rows, 2), "float32"),
        device.upload(np.ones((*rows[:2], channels), np.float32)),
        settings.sampling.attention_attributes([1], units="pixels"),
        device.upload(mask.reshape(rows)),
        [(height, width)],
    )[number]


LONE_OPS = {
    f"deform_c3_{name}": functools.partial(_sampler, number)
    for number, name in enumerate(["windows", "inputs_gradient", "offsets_gradient"])
}
