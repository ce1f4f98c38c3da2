"""Pasting's raw ops, for the GPU's benchmark."""

import numpy as np

from benchmarks.gpu.variants import as_variant
from benchmarks.operators.paste import TASKS, PasteTask
from benchmarks.tasks import Variant
from harness.device import Device, Op
from harness.raw_ops.paste import raw_gradient, raw_op


def variant(device: Device, task: PasteTask, dtype: str) -> Variant:
    masks, boxes = (device.upload(array, dtype) for array in (task.masks, task.boxes))
    op = raw_op(masks, boxes, task.image_size, box_format="xyxy", threshold=0.5)
    return as_variant([op], finish=task.summary)


def _gradient(device: Device) -> Op:
    task = TASKS["paste_coco"](False, 1)
    masks, boxes = map(device.upload, (task.masks, task.boxes))
    forward = raw_op(masks, boxes, task.image_size, box_format="xyxy", threshold=None)
    upstream = np.random.default_rng(0).random(forward.outputs[0].shape, np.float32)
    return raw_gradient(forward, device.upload(upstream))


LONE_OPS = {"paste_coco_gradient": _gradient}
