"""Matching's raw op, for the GPU's benchmark and the tests of the backends."""

from typing import Any

from benchmarks.gpu import settings
from benchmarks.gpu.device import Array, Device, Op, as_variant, types_of
from benchmarks.operators.matching import MatchTask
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


def variant(device: Device, task: MatchTask, dtype: str) -> Variant:
    op = raw_op(
        device.upload(task.anchors, dtype),
        device.upload(task.boxes, dtype),
        boxes_per_image=device.upload(task.counts),
        box_format="xyxy",
        thresholds=task.thresholds,
        keep_best=True,
        index_dtype="int64",
    )
    return as_variant([op], 3, lambda found: task.summary([found[2], *found[:2]]))
