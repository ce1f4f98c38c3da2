"""The raw ops of merging and of suppression, for the GPU's benchmark."""

from typing import Any

from benchmarks.gpu.variants import as_variant
from benchmarks.operators.merging import MergeTask
from benchmarks.tasks import Variant
from harness.device import Device
from harness.raw_ops.suppression import raw_merge, raw_op


def variant(device: Device, task: MergeTask, dtype: str) -> Variant:
    given = device.upload(task.boxes), device.upload(task.scores)
    settings: dict[str, Any] = {"max_detections": task.max_detections, "box_format": "xyxy"}
    if task.merge:
        return as_variant([raw_merge(*given, merge=task.merge, **settings)])
    return as_variant([raw_op(*given, iou_mode="ios", **settings)])
