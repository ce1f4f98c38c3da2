"""The raw ops of box_iou, for the GPU's benchmark."""

import functools
from collections.abc import Callable

import numpy as np

from benchmarks.gpu import box_kinds
from benchmarks.gpu.variants import as_variant
from benchmarks.operators.overlap import TASKS, OverlapTask
from benchmarks.tasks import Variant
from harness.device import Array, Device, Op
from harness.raw_ops.overlap import raw_gradient, raw_op


def all_pairs(boxes: Array, others: Array, box_format: str, mode: str = "iou") -> Op:
    shape = boxes.shape[0], others.shape[0]
    return raw_op(boxes, others, shape, box_format=box_format, pairwise=True, mode=mode)


def of_task(device: Device, task: OverlapTask, kind: str = "upright", mode: str = "iou") -> Op:
    boxes, others = (device.upload(box_kinds.convert(x, kind)) for x in (task.boxes, task.others))
    return all_pairs(boxes, others, box_kinds.FORMATS[kind], mode)


def variant(device: Device, task: OverlapTask, dtype: str) -> Variant:
    return as_variant([of_task(device, task)])


def _changed(device: Device, **changes: str) -> Op:
    return of_task(device, TASKS["iou_pairs"](False, 1), **changes)


def _gradient(device: Device, **changes: str) -> Op:
    forward = _changed(device, **changes)
    upstream = np.random.default_rng(0).standard_normal(forward.outputs[0].shape, np.float32)
    return raw_gradient(forward, device.upload(upstream))


LONE_OPS: dict[str, Callable[[Device], Op]] = {
    "iou_pairs_ciou": functools.partial(_changed, mode="ciou"),
    "iou_pairs_giou_gradient": functools.partial(_gradient, mode="giou"),
    "rotated_iou_gradient": functools.partial(_gradient, kind="rotated"),
    "volume_iou_gradient": functools.partial(_gradient, kind="volume"),
    "volume_iou": functools.partial(_changed, kind="volume"),
}
