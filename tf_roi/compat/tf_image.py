"""A drop-in for `tf.image`'s batched suppression."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi.core import arguments, checks
from tf_roi.core.arguments import TensorLike
from tf_roi.families.suppression.functions import Thresholds, suppress
from tf_roi.families.suppression.settings import MAX_DETECTIONS, NO_LIMIT, suppression_attributes


class CombinedNonMaxSuppression(NamedTuple):
    nmsed_boxes: tf.Tensor
    nmsed_scores: tf.Tensor
    nmsed_classes: tf.Tensor
    valid_detections: tf.Tensor


def _constant(name: str, value: Any) -> int:
    known = tf.get_static_value(value) if arguments.is_tensor(value) else value
    if known is None:
        raise ValueError(f"{name} depends on the inputs, but must be known while tracing")
    return checks.check_int(name, known, 1, NO_LIMIT)


@arguments.has_layer("NonMaxSuppression")
def combined_non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size_per_class: int,
    max_total_size: int,
    iou_threshold: float | TensorLike = 0.5,
    score_threshold: float | TensorLike = float("-inf"),
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> CombinedNonMaxSuppression:
    """`tf.image.combined_non_max_suppression`, which here also compiles, exports and runs on a GPU.

    Equal scores come out in the order of their rows, and then of their classes.

    Args:
        boxes: `[B, N, 1 or C, 4]`: any two opposite corners, each as `(y, x)`.
        scores: `[B, N, C]`.
        max_output_size_per_class: The most boxes that an image keeps of one class.
        max_total_size: M, the rows of each image's result. Both must be known while tracing.
        iou_threshold: A box is suppressed by an IoU above this.
        score_threshold: A box needs a score above this.
        pad_per_class: Whether M is at most `max_output_size_per_class * C`.
        clip_boxes: Whether the results are clipped to [0, 1].
        name: A name for the op.

    Returns:
        `(nmsed_boxes [B, M, 4], nmsed_scores [B, M], nmsed_classes [B, M], valid_detections [B])`.
        The last is int32, and the others are float32 with zeros for padding.

    Example:

    >>> boxes, scores = [[[[0, 0, 1, 1]], [[0, 0, 1, 0.9]]]], [[[0.5, 0.25], [0.125, 0.75]]]
    >>> found = tf_roi.compat.combined_non_max_suppression(boxes, scores, 2, 3)
    >>> found.nmsed_scores.numpy().tolist(), found.nmsed_classes.numpy().tolist()
    ([[0.75, 0.5, 0.0]], [[1.0, 0.0, 0.0]])
    """
    boxes = arguments.as_coordinates("boxes", boxes, tf.float32)
    scores = arguments.as_real("scores", scores, tf.float32)
    if boxes.shape.rank not in (4, None):
        raise ValueError(f"boxes has shape {boxes.shape}, but must be [B, N, 1 or C, 4]")
    per_class = _constant("max_output_size_per_class", max_output_size_per_class)
    total = checks.check_int(
        "max_total_size", _constant("max_total_size", max_total_size), 1, MAX_DETECTIONS
    )
    attributes = suppression_attributes(total, "yxyx", max_per_class=per_class)
    attributes |= {"sorts_corners": True, "name": name or "combined_non_max_suppression"}
    found = suppress(boxes, scores, Thresholds(iou_threshold, score_threshold), attributes)
    padded = [
        tf.clip_by_value(found.boxes, 0, 1) if clip_boxes else found.boxes,
        found.scores,
        tf.maximum(tf.cast(found.labels, tf.float32), 0),
    ]
    if pad_per_class:
        rows = min(per_class, total) * (scores.shape[2] or tf.shape(scores)[2])
        padded = [result[:, :rows] for result in padded]
    return CombinedNonMaxSuppression._make([*padded, tf.cast(found.counts, tf.int32)])
