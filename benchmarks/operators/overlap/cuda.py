"""The raw ops of box_iou, for the GPU's benchmark and the tests of the backends."""

from typing import Any

from benchmarks.gpu import settings
from benchmarks.gpu.device import Array, Device, Op, Shape, as_variant
from benchmarks.operators.overlap import OverlapTask
from benchmarks.tasks import Variant


def raw_op(boxes: Array, others: Array, shape: Shape, **arguments: Any) -> Op:
    """`arguments` are the public function's, and `shape` is the result's."""
    attributes = settings.overlap.overlap_attributes(**arguments) | {"T": boxes.dtype}
    return Op("BoxIou", attributes, [boxes, others], [Array(boxes.device, shape, boxes.dtype)])


def raw_gradient(forward: Op, upstream: Array) -> Op:
    *leading, rows, columns = upstream.shape
    outputs = [Array(upstream.device, [*leading, n, 4], upstream.dtype) for n in (rows, columns)]
    return Op("BoxIouGrad", forward.attributes, [*forward.inputs, upstream], outputs)


def variant(device: Device, task: OverlapTask, dtype: str) -> Variant:
    boxes, others = (device.upload(array, dtype) for array in (task.boxes, task.others))
    shape = len(task.boxes), len(task.others)
    return as_variant([raw_op(boxes, others, shape, box_format="xyxy", pairwise=True, mode="iou")])
