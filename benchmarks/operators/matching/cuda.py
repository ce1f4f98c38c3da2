"""Matching's raw op, for the GPU's benchmark and the tests of the backends."""

import functools
from typing import Any

from benchmarks.gpu import box_kinds, settings
from benchmarks.gpu.device import Array, Device, Op, as_variant, types_of
from benchmarks.operators.matching import TASKS, MatchTask
from benchmarks.tasks import Variant


def raw_op(
    anchors: Array,
    boxes: Array,
    anchors_per_image: Array | None = None,
    boxes_per_image: Array | None = None,
    **arguments: Any,
) -> Op:
    """`arguments` are the public function's."""
    attributes = settings.matching.match_attributes(**arguments) | {"T": boxes.dtype}
    attributes |= types_of(Tanchor_counts=anchors_per_image, Tcounts=boxes_per_image)
    shape, index_type = (boxes.shape[0], anchors.shape[-2]), attributes["Tindex"]
    outputs = [Array(boxes.device, shape, x) for x in (index_type, index_type, boxes.dtype)]
    inputs = [anchors, boxes, *filter(None, [anchors_per_image, boxes_per_image])]
    return Op("MatchBoxes", attributes, inputs, outputs)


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
