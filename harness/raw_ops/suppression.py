"""Suppression and merging."""

from typing import Any

from harness import settings
from harness.device import Array, Op, types_of


def _op(
    name: str,
    attributes: dict[str, Any],
    boxes: Array,
    scores: Array,
    limits: tuple[float, float | None],
    labels: Array | None,
    boxes_per_image: Array | None,
) -> Op:
    device, real = boxes.device, boxes.dtype
    thresholds = [device.upload(x, real) for x in limits if x is not None]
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
    kinds += [(scores.shape, index)] * (name == "MergeBoxes")
    inputs = [boxes, scores, *thresholds, *filter(None, [labels, boxes_per_image])]
    return Op(name, attributes, inputs, [Array(device, *kind) for kind in kinds])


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
    attributes = settings.suppression.suppression_attributes(**arguments)
    limits = iou_threshold, score_threshold
    return _op("NonMaxSuppression", attributes, boxes, scores, limits, labels, boxes_per_image)


def raw_merge(
    boxes: Array,
    scores: Array,
    threshold: float = 0.5,
    score_threshold: float | None = None,
    labels: Array | None = None,
    boxes_per_image: Array | None = None,
    **arguments: Any,
) -> Op:
    """Likewise."""
    attributes = settings.suppression.merge_attributes(**arguments)
    limits = threshold, score_threshold
    return _op("MergeBoxes", attributes, boxes, scores, limits, labels, boxes_per_image)
