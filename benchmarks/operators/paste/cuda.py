"""Pasting's raw ops, for the GPU's benchmark and the tests of the backends."""

from typing import Any

import numpy as np

from benchmarks.gpu import settings
from benchmarks.gpu.device import Array, Device, Op, Shape, as_variant, types_of
from benchmarks.operators.paste import TASKS, PasteTask
from benchmarks.tasks import Variant


def raw_op(
    masks: Array,
    boxes: Array,
    image_size: Shape,
    boxes_per_image: Array | None = None,
    **arguments: Any,
) -> Op:
    """`arguments` are the public function's."""
    attributes = settings.paste.paste_attributes(**arguments) | types_of(Tcounts=boxes_per_image)
    attributes |= {"T": masks.dtype, "Tplanes": "bool" if attributes["threshold"] else masks.dtype}
    planes = Array(masks.device, [*masks.shape[:-2], *image_size], attributes["Tplanes"])
    inputs: list[Any] = [image_size, masks, boxes, *filter(None, [boxes_per_image])]
    return Op("PasteMasks", attributes, inputs, [planes])


def raw_gradient(forward: Any, upstream: Array) -> Op:
    _, masks, *others = forward.inputs
    inputs = [masks.shape[-2:], upstream, *others]
    return Op("PasteMasksGrad", forward.attributes, inputs, [masks.like()])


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
