"""The coder's raw ops, for the GPU's benchmark and the tests of the backends."""

from collections.abc import Sequence
from typing import Any

from benchmarks.gpu import settings
from benchmarks.gpu.device import Array, Device, Op, Shape, as_variant
from benchmarks.operators.box_coder import CoderTask
from benchmarks.tasks import Variant


def raw_op(
    decodes: bool,
    inputs: Sequence[Array],
    shape: Shape,
    max_log_scale: float | None = None,
    **arguments: Any,
) -> Op:
    """`arguments` are the public function's, and `shape` is the result's."""
    attributes = settings.box_coder.coder_attributes(**arguments)
    if decodes:
        attributes |= settings.box_coder.cap_attributes(max_log_scale)
    attributes |= {"T": inputs[0].dtype, "num_variances": len(inputs) - 2}
    result = Array(inputs[0].device, shape, inputs[0].dtype)
    return Op("DecodeBoxes" if decodes else "EncodeBoxes", attributes, inputs, [result])


def variant(device: Device, task: CoderTask, dtype: str) -> Variant:
    inputs = [device.upload(array, dtype) for array in (task.rows, task.anchors, task.variance)]
    arguments = {"box_format": "xyxy", "pairwise": not task.decodes, "pixel_offset": 0}
    return as_variant([raw_op(task.decodes, inputs, task.shape, task.max_log_scale, **arguments)])
