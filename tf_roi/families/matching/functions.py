"""Matching anchors with true boxes."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core import arguments, forms, padded
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.families.matching import stock
from tf_roi.families.matching.settings import Thresholds, match_attributes

_MATCH = forms.Op(raw_ops.tf_roi_match_boxes, stock.match_boxes)


class Matches(NamedTuple):
    """What each anchor is to learn. Each is `[B, A]`.

    Attributes:
        indices: Of its first box of highest IoU.
        states: 1 is an object, 0 is background, and -1 is to be ignored.
        ious: Its IoU with that box.
    """

    indices: tf.Tensor
    states: tf.Tensor
    ious: tf.Tensor


@has_layer("BoxMatcher")
def match_boxes(
    anchors: TensorLike,
    boxes: TensorLike,
    *,
    box_format: str,
    thresholds: Thresholds,
    boxes_per_image: TensorLike | None = None,
    anchors_per_image: TensorLike | None = None,
    keep_best: bool = True,
    index_dtype: Any = "int64",
    name: str | None = None,
) -> Matches:
    """Gives each anchor its true box of highest IoU, and says whether it is an object.

    The matrix of all IoUs is never stored. There is no gradient.

    Args:
        anchors: `[A, 4]`; or `[B, A, 4]`, which may be ragged, for proposals.
        boxes: The true ones: `[B, N, 4]`, ragged, or Keras's dict of `"boxes"` and `"labels"`. A
            box without area matches nothing, so padding with 0 or -1 needs no counts.
        box_format: Of both; any that `roi_align` takes.
        thresholds: `(low, high)`, or one number for both. An anchor is an object from an IoU of
            `high` on, background below `low`, and else ignored.
        boxes_per_image: `[B]`, the rows of `boxes` before the padding.
        anchors_per_image: `[B]`, likewise. A padding anchor is ignored.
        keep_best: Whether the anchors of a box's highest IoU are objects, if that is above 0.
        index_dtype: `"int64"` or `"int32"`, for the indices and states.
        name: A name for the op.

    Returns:
        `Matches(indices, states, ious)`, each `[B, A]`. A state is 1 for an object, 0 for
        background and -1 for ignored. An anchor that overlaps nothing has index 0 and IoU 0.

    Raises:
        tf.errors.InvalidArgumentError: For a bad count, or a box or anchor that is not finite. On
            a GPU, the anchors that it affects are ignored instead, with an IoU of NaN.

    Example:

    >>> anchors = [[0, 0, 4, 4], [0, 0, 4, 8], [8, 8, 9, 9]]
    >>> boxes = [[[20, 20, 22, 22], [0, 0, 4, 4]]]
    >>> matches = tf_roi.match_boxes(anchors, boxes, box_format="xyxy", thresholds=(0.3, 0.7))
    >>> [result.numpy().tolist() for result in matches]
    [[[1, 1, 0]], [[1, -1, 0]], [[1.0, 0.5, 0.0]]]
    """
    attributes = match_attributes(box_format, thresholds, keep_best, index_dtype)
    attributes["Tindex"] = tf.as_dtype(attributes["Tindex"])
    real = arguments.real_type(anchors, boxes)
    columns = attributes["box_format"].columns
    anchors, anchor_counts = padded.with_counts(
        "anchors", anchors, anchors_per_image, real, columns
    )
    boxes, counts = padded.with_counts("boxes", boxes, boxes_per_image, real, columns)
    return Matches(
        *_MATCH(anchors, boxes, anchor_counts, counts, name=name or "match_boxes", **attributes)
    )


tf.no_gradient("TfRoi>MatchBoxes")
