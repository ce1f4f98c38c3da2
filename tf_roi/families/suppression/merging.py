"""Merging the detections of tiles, flips or several models."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core import arguments, forms
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.families.suppression import inputs, settings, stock_merging
from tf_roi.families.suppression.functions import Detections

_MERGE = forms.Op(raw_ops.tf_roi_merge_boxes, stock_merging.merge_boxes)
tf.no_gradient("TfRoi>MergeBoxes")


class MergedBoxes(NamedTuple):
    """Each image's merged boxes, and which of them each row went into.

    Attributes:
        detections: As from `non_max_suppression`.
        groups: `[B, N]`, places in the detections, or -1.
    """

    detections: Detections
    groups: tf.Tensor


@has_layer("BoxMerger")
def merge_boxes(
    boxes: TensorLike,
    scores: TensorLike,
    max_detections: int,
    *,
    box_format: str,
    mode: str = "ios",
    threshold: float | TensorLike = 0.5,
    merge: str = "union",
    labels: TensorLike | None = None,
    score_threshold: float | TensorLike | None = None,
    boxes_per_image: TensorLike | None = None,
    across_classes: bool = False,
    index_dtype: Any = "int64",
    name: str | None = None,
) -> MergedBoxes:
    """Keeps the boxes that suppression keeps, and merges each with those that it suppresses.

    A candidate joins the first kept box that suppresses it. Overlaps are with that box as it was
    given. There is no gradient.

    Args:
        boxes: `[B, N, 4]`, which may be ragged; or `[N, 4]` for one image, whose results then have
            no B.
        scores: `[B, N]`. Ragged if the boxes are.
        max_detections: M, the rows of each image's result. At most 1,048,576.
        box_format: Any that `roi_align` takes. The merged boxes stay in it.
        mode: `"ios"`, the intersection over the smaller box, which suits tiles; or `"iou"`.
        threshold: A box is suppressed by an overlap above this. From 0 to 1, or a scalar tensor.
        merge: `"union"`, the smallest box around a group; `"mean"`, weighted by the positive
            scores; or `"best"`, the kept box itself. Rotated boxes have only the last.
        labels: `[B, N]` or `[N]`. A negative one drops its row.
        score_threshold: A candidate needs a score above this. A number or a scalar tensor.
        boxes_per_image: `[B]`, the rows before the padding.
        across_classes: Whether a box takes in those of other labels too.
        index_dtype: `"int64"` or `"int32"`, for every result that is an integer.
        name: A name for the op.

    Returns:
        `MergedBoxes(detections, groups [B, N])`. The `Detections` have the kept boxes' scores,
        labels and rows. `groups` has each row's place among them, or -1 if it is in none.

    Example:

    >>> boxes, scores = [[0, 0, 6, 4], [4, 0, 7, 4], [8, 8, 9, 9]], [0.75, 0.5, 0.25]
    >>> found, groups = tf_roi.merge_boxes(boxes, scores, 2, box_format="xyxy")
    >>> found.boxes.numpy().tolist(), groups.numpy().tolist()
    ([[0.0, 0.0, 7.0, 4.0], [8.0, 8.0, 9.0, 9.0]], [0, 0, 1])
    """
    attributes = settings.merge_attributes(
        max_detections,
        box_format,
        mode=mode,
        merge=merge,
        across_classes=across_classes,
        index_dtype=index_dtype,
    )
    given = inputs.as_candidates(boxes, scores, labels, boxes_per_image, attributes)
    if not arguments.is_tensor(threshold):
        threshold = settings.check_iou_threshold(threshold, "threshold")
    if not arguments.is_tensor(score_threshold):
        score_threshold = settings.check_score_threshold(score_threshold, from_logits=False)
    real = given.boxes.dtype
    *found, groups = _MERGE(
        given.boxes,
        given.scores,
        inputs.as_scalar("threshold", threshold, real),
        inputs.as_score_threshold(score_threshold, real),
        given.labels,
        given.counts,
        name=name or "merge_boxes",
        **attributes | {"Tindex": inputs.index_type(attributes)},
    )
    return MergedBoxes(Detections(*found), groups)
