"""Suppression's raw op, for the GPU's benchmark and the tests of the backends."""

from collections.abc import Callable
from typing import Any

from benchmarks.gpu import box_kinds, settings
from benchmarks.gpu.device import Array, Device, Op, as_variant, types_of
from benchmarks.operators.suppression import TASKS, NmsTask
from benchmarks.tasks import Variant


def raw_op(
    boxes: Array,
    scores: Array,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    labels: Array | None = None,
    boxes_per_image: Array | None = None,
    **arguments: Any,
) -> Op:
    """`arguments` are the public function's."""
    device, real = boxes.device, boxes.dtype
    thresholds = [device.upload(x, real) for x in (iou_threshold, score_threshold) if x is not None]
    attributes = settings.suppression.suppression_attributes(**arguments)
    attributes |= {"T": real, "num_thresholds": len(thresholds) - 1}
    attributes |= types_of(Tlabels=labels, Tcounts=boxes_per_image)
    images, index = boxes.shape[: len(boxes.shape) > 2], attributes["Tindex"]
    slots = (*images, attributes["max_detections"])
    kinds = [
        ((*slots, boxes.shape[-1]), real),
        (slots, real),
        (slots, index),
        (slots, index),
        (images, index),
    ]
    inputs = [boxes, scores, *thresholds, *filter(None, [labels, boxes_per_image])]
    return Op("NonMaxSuppression", attributes, inputs, [Array(device, *kind) for kind in kinds])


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
