"""The layer that suppresses boxes."""

from typing import Any

import keras

from tf_roi.core import checks
from tf_roi.core.arguments import TensorLike
from tf_roi.core.layers import OpLayer
from tf_roi.families.suppression import settings as suppression
from tf_roi.families.suppression.functions import Detections, non_max_suppression


@keras.saving.register_keras_serializable(package="tf_roi")
class NonMaxSuppression(OpLayer):
    """Keeps each image's best boxes, and drops those that overlap a better one of their label.

    The arguments are those of `tf_roi.non_max_suppression`. The call takes `(boxes, scores,
    labels=None, boxes_per_image=None, iou_threshold=None, score_threshold=None)`; a threshold there
    replaces the constructor's. Boxes `[B, N, 4]` and scores `[B, N, C]` give `Detections`.

    Example:

    >>> layer = tf_roi.layers.NonMaxSuppression(100, box_format="xyxy", score_threshold=0.05)
    >>> found = layer(keras.Input((None, 4)), keras.Input((None, 80)))
    >>> found.boxes.shape, found.counts.shape
    ((None, 100, 4), (None,))
    """

    def __init__(
        self,
        max_detections: int,
        *,
        box_format: str,
        iou_threshold: float = 0.5,
        score_threshold: float | None = None,
        from_logits: bool = False,
        best_class_only: bool = False,
        across_classes: bool = False,
        max_candidates: int | None = None,
        max_per_class: int | None = None,
        soft_sigma: float = 0.0,
        index_dtype: Any = "int64",
        **kwargs: Any,
    ) -> None:
        limits = {"max_candidates": max_candidates, "max_per_class": max_per_class}
        checked = suppression.suppression_attributes(
            max_detections,
            box_format,
            best_class_only=best_class_only,
            across_classes=across_classes,
            soft_sigma=soft_sigma,
            index_dtype=index_dtype,
            **limits,
        )
        as_checked = ("max_detections", "box_format", "best_class_only", "across_classes")
        settings = {name: checked[name] for name in as_checked} | {
            **{name: None if value is None else checked[name] for name, value in limits.items()},
            "iou_threshold": suppression.check_iou_threshold(iou_threshold),
            "score_threshold": suppression.check_score_threshold(score_threshold, from_logits),
            "from_logits": checks.check_flag("from_logits", from_logits),
            "soft_sigma": float(soft_sigma),
            "index_dtype": checked["Tindex"],
        }
        super().__init__(settings, **kwargs)

    def call(
        self,
        boxes: TensorLike,
        scores: TensorLike,
        labels: TensorLike | None = None,
        boxes_per_image: TensorLike | None = None,
        iou_threshold: TensorLike | None = None,
        score_threshold: TensorLike | None = None,
    ) -> Detections:
        settings = self.settings_with(iou_threshold=iou_threshold, score_threshold=score_threshold)
        return non_max_suppression(
            boxes, scores, labels=labels, boxes_per_image=boxes_per_image, **settings
        )

    def compute_output_shape(self, boxes_shape: Any, scores_shape: Any) -> Any:
        return self.output_shape_for(boxes_shape, scores_shape)
