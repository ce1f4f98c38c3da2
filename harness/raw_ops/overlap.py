"""The overlap of boxes."""

from typing import Any

from harness import settings
from harness.device import Array, Op, Shape


def raw_op(boxes: Array, others: Array, shape: Shape, **arguments: Any) -> Op:
    """`arguments` are the public function's, and `shape` is the result's."""
    attributes = settings.overlap.overlap_attributes(**arguments) | {"T": boxes.dtype}
    return Op("BoxIou", attributes, [boxes, others], [Array(boxes.device, shape, boxes.dtype)])


def raw_gradient(forward: Any, upstream: Array) -> Op:
    shapes = [upstream.shape] * 2
    if forward.attributes["pairwise"]:
        shapes = [upstream.shape[:-1], (*upstream.shape[:-2], upstream.shape[-1])]
    columns = forward.inputs[0].shape[-1]
    outputs = [Array(upstream.device, [*x, columns], upstream.dtype) for x in shapes]
    return Op("BoxIouGrad", forward.attributes, [*forward.inputs, upstream], outputs)
