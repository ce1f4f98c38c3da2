"""Suppression."""

from typing import Any

from harness import settings
from harness.device import Array, Op, types_of


def raw_op(
    boxes: Array,
    scores: Array,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    labels: Array | None = None,
    boxes_per_image: Array | None = None,
    **arguments: Any,
) -> Op:
    """`arguments` are the public function's."""
    device, real = boxes.device, boxes.dtype
    thresholds = [device.upload(x, real) for x in (iou_threshold, score_threshold) if x is not None]
    attributes = settings.suppression.suppression_attributes(**arguments)
    attributes |= {"T": real, "num_thresholds": len(thresholds) - 1}
    attributes |= types_of(Tlabels=labels, Tcounts=boxes_per_image)
    images, index = boxes.shape[: len(boxes.shape) > 2], attributes["Tindex"]
    slots = (*images, attributes["max_detections"])
    kinds = [
        ((*slots, boxes.shape[-1]), real),
        (slots, real),
        (slots, index),
        (slots, index),
        (images, index),
    ]
    inputs = [boxes, scores, *thresholds, *filter(None, [labels, boxes_per_image])]
    return Op("NonMaxSuppression", attributes, inputs, [Array(device, *kind) for kind in kinds])
