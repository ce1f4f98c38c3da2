"""Non-maximum suppression."""

import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_roi import _tf_private
from tf_roi._library import raw_ops
from tf_roi.core import arguments, forms
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.checks import check_flag
from tf_roi.core.maths import powers
from tf_roi.families.suppression import inputs, onnx, settings, stock
from tf_roi.families.suppression.gradients import pull_back

_SUPPRESS = forms.Op(
    raw_ops.tf_roi_non_max_suppression, stock.non_max_suppression, onnx.NON_MAX_SUPPRESSION
)


class Detections(NamedTuple):
    """Each image's kept boxes, best first. The rows past its count hold zeros, and -1.

    Attributes:
        boxes: `[B, M, 4]`.
        scores: `[B, M]`.
        labels: `[B, M]`.
        indices: `[B, M]`, the rows of the input.
        counts: `[B]`.
    """

    boxes: tf.Tensor
    scores: tf.Tensor
    labels: tf.Tensor
    indices: tf.Tensor
    counts: tf.Tensor

    def to_keras(self) -> dict[str, tf.Tensor]:
        """Returns the dict that `keras.visualization.draw_bounding_boxes` takes.

        It has `"boxes"` `[B, M, 4]`, and `"labels"` and `"confidences"` `[B, M]`. The detections of
        one image become a batch of one.

        Example:

        >>> found = tf_roi.non_max_suppression([[0, 0, 4, 4]], [0.5], 2, box_format="xyxy")
        >>> found.to_keras()["labels"].numpy().tolist()
        [[0, -1]]
        """
        fields = {"boxes": self.boxes, "labels": self.labels, "confidences": self.scores}
        return {name: x[None] if len(self.scores.shape) == 1 else x for name, x in fields.items()}


class Thresholds(NamedTuple):
    iou: Any
    score: Any
    from_logits: bool = False


@has_layer("NonMaxSuppression")
def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_detections: int,
    *,
    box_format: str,
    iou_threshold: float | TensorLike = 0.5,
    score_threshold: float | TensorLike | None = None,
    labels: TensorLike | None = None,
    boxes_per_image: TensorLike | None = None,
    from_logits: bool = False,
    best_class_only: bool = False,
    across_classes: bool = False,
    max_candidates: int | None = None,
    max_per_class: int | None = None,
    soft_sigma: float = 0.0,
    iou_mode: str = "iou",
    index_dtype: Any = "int64",
    name: str | None = None,
) -> Detections:
    """Keeps each image's best boxes, and drops those that overlap a better one of their label.

    Every score is a candidate. They are taken by falling score, and ties go to the lower row and
    then the lower class. One with a NaN score, or a box that is not finite, is dropped. Gradients
    reach the kept boxes and scores.

    Args:
        boxes: `[B, N, 4]`, which may be ragged; `[B, N, C, 4]`, with a box for each class; or
            `[N, 4]` for one image, whose results then have no B.
        scores: `[B, N]`, or `[B, N, C]` with a score for each class. Ragged if the boxes are.
        max_detections: M, the rows of each image's result. At most 1,048,576.
        box_format: Any that `roi_align` takes. The kept boxes stay in it.
        iou_threshold: A box is suppressed by an IoU above this. From 0 to 1, or a scalar tensor.
        score_threshold: A candidate needs a score above this. A number or a scalar tensor.
        labels: `[B, N]` or `[N]`, for scores without classes. A negative one drops its row.
        boxes_per_image: `[B]`, the rows before the padding.
        from_logits: Whether the scores are logits. `score_threshold` and the returned scores are
            probabilities even then.
        best_class_only: Whether only a row's first best class is a candidate.
        across_classes: Whether a box suppresses those of other labels too.
        max_candidates: Only this many of an image's best candidates take part.
        max_per_class: The most boxes that an image keeps of one label.
        soft_sigma: Above 0, an overlap lowers a score by `exp(-iou**2 / (2 * soft_sigma))`, and
            `iou_threshold` has no effect. As in TensorFlow, it is half the sigma of the Soft-NMS
            paper and of mmcv.
        iou_mode: `"iou"`, or `"ios"` for the intersection over the smaller box. With that, a box
            also suppresses a small part of itself.
        index_dtype: `"int64"` or `"int32"`, for the labels, indices and counts.
        name: A name for the op.

    Returns:
        `Detections(boxes [B, M, 4], scores [B, M], labels [B, M], indices [B, M], counts [B])`.
        Rows past an image's count hold zeros, with label and index -1.

    Example:

    >>> boxes, scores = [[0, 0, 4, 4], [0, 0, 4, 3], [8, 8, 9, 9]], [0.5, 0.75, 0.25]
    >>> found = tf_roi.non_max_suppression(boxes, scores, 3, box_format="xyxy")
    >>> found.indices.numpy().tolist(), found.scores.numpy().tolist(), int(found.counts)
    ([1, 2, -1], [0.75, 0.25, 0.0], 2)
    """
    attributes = settings.suppression_attributes(
        max_detections,
        box_format,
        best_class_only=best_class_only,
        across_classes=across_classes,
        max_candidates=max_candidates,
        max_per_class=max_per_class,
        soft_sigma=soft_sigma,
        iou_mode=iou_mode,
        index_dtype=index_dtype,
    )
    attributes["name"] = name or "non_max_suppression"
    thresholds = Thresholds(iou_threshold, score_threshold, check_flag("from_logits", from_logits))
    return suppress(boxes, scores, thresholds, attributes, labels, boxes_per_image)


def suppress(
    boxes: TensorLike,
    scores: TensorLike,
    thresholds: Thresholds,
    attributes: dict[str, Any],
    labels: TensorLike | None = None,
    boxes_per_image: TensorLike | None = None,
) -> Detections:
    iou_threshold, score_threshold, from_logits = thresholds
    boxes, scores, labels, counts = inputs.as_candidates(
        boxes, scores, labels, boxes_per_image, attributes
    )
    real = boxes.dtype
    if not arguments.is_tensor(score_threshold):
        score_threshold = settings.check_score_threshold(score_threshold, from_logits)
    if not arguments.is_tensor(iou_threshold):
        iou_threshold = settings.check_iou_threshold(iou_threshold)
    if from_logits and float(attributes["soft_sigma"]):
        scores, from_logits = _probabilities(scores), False  # It is those that decay.
    if from_logits and score_threshold is not None:
        score_threshold = _logit(score_threshold, real)
    found = Detections(
        *_SUPPRESS(
            boxes,
            scores,
            inputs.as_scalar("iou_threshold", iou_threshold, real),
            inputs.as_score_threshold(score_threshold, real),
            labels,
            counts,
            **attributes | {"Tindex": inputs.index_type(attributes)},
        )
    )
    if not from_logits:
        return found
    return found._replace(
        scores=tf.where(found.indices >= 0, tf.sigmoid(found.scores), found.scores)
    )


def _probabilities(logits: tf.Tensor) -> tf.Tensor:
    if not tf.executing_eagerly() or _tf_private.is_recorded(logits):
        # This changes no value. A NaN is dropped, so its gradient must be 0, and not 0 times NaN.
        logits = tf.where(tf.equal(logits, logits), logits, tf.stop_gradient(logits))
    return tf.sigmoid(logits)


def _logit(probability: Any, dtype: tf.DType) -> Any:
    if not isinstance(probability, float):
        probability = arguments.as_real("score_threshold", probability, dtype)
        return powers.log(probability / (1 - probability))
    if probability in (0, 1):
        return math.inf if probability else -math.inf
    logit = math.log(probability) - math.log1p(-probability)
    # Rounded down, so that every logit above the true one passes.
    near = dtype.as_numpy_dtype(logit)
    return float(near if float(near) <= logit else np.nextafter(near, near - 1))


tf.RegisterGradient("TfRoi>NonMaxSuppression")(pull_back)
