"""Pasting masks."""

from typing import Any

from harness import settings
from harness.device import Array, Op, Shape, types_of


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
