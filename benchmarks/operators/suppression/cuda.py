"""Suppression's raw op, for the GPU's benchmark."""

from collections.abc import Callable
from typing import Any

from benchmarks.gpu import box_kinds
from benchmarks.gpu.variants import as_variant
from benchmarks.operators.suppression import TASKS, NmsTask
from benchmarks.tasks import Variant
from harness.device import Device, Op
from harness.raw_ops.suppression import raw_op


def of_task(device: Device, task: NmsTask, kind: str = "upright", soft_sigma: float = 0) -> Op:
    return raw_op(
        device.upload(box_kinds.convert(task.boxes, kind)),
        device.upload(task.scores),
        task.work.iou_threshold,
        task.work.score_threshold,
        max_detections=task.work.max_detections,
        box_format=box_kinds.FORMATS[kind],
        soft_sigma=soft_sigma,
    )


def variant(device: Device, task: NmsTask, dtype: str) -> Variant:
    op = of_task(device, task)
    return as_variant([op], 5, lambda found: task.summary_of_padded(*found[:2], found[4]))


def _changed(name: str, **changes: Any) -> Callable[[Device], Op]:
    return lambda device: of_task(device, TASKS[name](False, 1), **changes)


LONE_OPS = {
    "nms_yolo_soft": _changed("nms_yolo", soft_sigma=0.25),
    "rotated_nms_yolo_soft": _changed("nms_yolo", kind="rotated", soft_sigma=0.25),
    "volume_nms_rpn": _changed("nms_rpn", kind="volume"),
}
