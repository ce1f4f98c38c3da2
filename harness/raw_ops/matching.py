"""Matching."""

from typing import Any

from harness import settings
from harness.device import Array, Op, types_of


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


def sample_op(states: Array, seed: Array, count: int, max_object_share: float = 0.5) -> Op:
    attributes = settings.matching.sample_attributes(count, max_object_share)
    types = {"Tstates": states.dtype, "Tseed": seed.dtype}
    images = states.shape[0]
    shapes = [(images, count), (images, count), (images,)]
    outputs = [Array(states.device, shape, "int64") for shape in shapes]
    return Op("SampleMatches", attributes | types, [states, seed], outputs)
