"""The coder's raw ops, for the GPU's benchmark."""

import functools

import numpy as np

from benchmarks.gpu import box_kinds
from benchmarks.gpu.variants import as_variant
from benchmarks.operators.box_coder import TASKS, CoderTask
from benchmarks.tasks import Variant
from harness.device import Device, Op
from harness.raw_ops.box_coder import raw_op


def variant(device: Device, task: CoderTask, dtype: str) -> Variant:
    inputs = [device.upload(array, dtype) for array in (task.rows, task.anchors, task.variance)]
    arguments = {"box_format": "xyxy", "pairwise": not task.decodes, "pixel_offset": 0}
    return as_variant([raw_op(task.decodes, inputs, task.shape, task.max_log_scale, **arguments)])


def _of_kind(kind: str, name: str, device: Device) -> Op:
    task = TASKS[name](False, 1)
    anchors = box_kinds.convert(task.anchors, kind)
    shape = (*task.shape[:-1], anchors.shape[-1])
    rows = np.resize(task.rows / 4, shape) if task.decodes else box_kinds.convert(task.rows, kind)
    inputs = [device.upload(rows), device.upload(anchors)]
    arguments = {"box_format": box_kinds.FORMATS[kind], "pairwise": not task.decodes}
    return raw_op(task.decodes, inputs, shape, task.max_log_scale, pixel_offset=0, **arguments)


LONE_OPS = {
    f"{kind}_{name}": functools.partial(_of_kind, kind, name)
    for kind in ("rotated", "volume")
    for name in TASKS
}
