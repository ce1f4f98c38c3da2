"""Box coding."""

from collections.abc import Sequence
from typing import Any

from harness import settings
from harness.device import Array, Op, Shape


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
