"""Matching's raw op, for the GPU's benchmark."""

import functools

from benchmarks.gpu import box_kinds
from benchmarks.gpu.variants import as_variant
from benchmarks.operators.matching import TASKS, MatchTask
from benchmarks.tasks import Variant
from harness.device import Device, Op
from harness.raw_ops.matching import raw_op


def _of_task(device: Device, task: MatchTask, kind: str = "upright") -> Op:
    return raw_op(
        device.upload(box_kinds.convert(task.anchors, kind)),
        device.upload(box_kinds.convert(task.boxes, kind)),
        boxes_per_image=device.upload(task.counts),
        box_format=box_kinds.FORMATS[kind],
        thresholds=task.thresholds,
        keep_best=True,
        index_dtype="int64",
    )


def variant(device: Device, task: MatchTask, dtype: str) -> Variant:
    op = _of_task(device, task)
    return as_variant([op], 3, lambda found: task.summary([found[2], *found[:2]]))


def _of_kind(kind: str, device: Device) -> Op:
    return _of_task(device, TASKS["match_rpn"](False, 1), kind)


LONE_OPS = {f"{x}_match_rpn": functools.partial(_of_kind, x) for x in ("rotated", "volume")}
