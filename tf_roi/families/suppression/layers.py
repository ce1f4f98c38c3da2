"""The layers that suppress and merge boxes."""

from typing import Any

import keras

from tf_roi.core import checks
from tf_roi.core.arguments import TensorLike
from tf_roi.core.layers import OpLayer
from tf_roi.families.suppression import settings as suppression
from tf_roi.families.suppression.functions import Detections, non_max_suppression
from tf_roi.families.suppression.merging import MergedBoxes, merge_boxes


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
        iou_mode: str = "iou",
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
            iou_mode=iou_mode,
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
            "iou_mode": checked["iou_mode"],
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


@keras.saving.register_keras_serializable(package="tf_roi")
class BoxMerger(OpLayer):
    """Keeps the boxes that suppression keeps, and merges each with those that it suppresses.

    The arguments are those of `tf_roi.merge_boxes`. The call takes `(boxes, scores, labels=None,
    boxes_per_image=None, threshold=None, score_threshold=None)`; a threshold there replaces the
    constructor's. Boxes `[B, N, 4]` and scores `[B, N]` give `Detections` and groups `[B, N]`.

    Example:

    >>> layer = tf_roi.layers.BoxMerger(100, box_format="xyxy", mode="iou", merge="mean")
    >>> found, groups = layer(keras.Input((900, 4)), keras.Input((900,)))
    >>> found.boxes.shape, groups.shape
    ((None, 100, 4), (None, 900))
    """

    def __init__(
        self,
        max_detections: int,
        *,
        box_format: str,
        mode: str = "ios",
        threshold: float = 0.5,
        merge: str = "union",
        score_threshold: float | None = None,
        across_classes: bool = False,
        index_dtype: Any = "int64",
        **kwargs: Any,
    ) -> None:
        settings = suppression.merge_attributes(
            max_detections,
            box_format,
            mode=mode,
            merge=merge,
            across_classes=across_classes,
            index_dtype=index_dtype,
        )
        settings["mode"], settings["index_dtype"] = settings.pop("iou_mode"), settings.pop("Tindex")
        settings["threshold"] = suppression.check_iou_threshold(threshold, "threshold")
        settings["score_threshold"] = suppression.check_score_threshold(score_threshold, False)
        super().__init__(settings, **kwargs)

    def call(
        self,
        boxes: TensorLike,
        scores: TensorLike,
        labels: TensorLike | None = None,
        boxes_per_image: TensorLike | None = None,
        threshold: TensorLike | None = None,
        score_threshold: TensorLike | None = None,
    ) -> MergedBoxes:
        settings = self.settings_with(threshold=threshold, score_threshold=score_threshold)
        return merge_boxes(
            boxes, scores, labels=labels, boxes_per_image=boxes_per_image, **settings
        )

    def compute_output_shape(self, boxes_shape: Any, scores_shape: Any) -> Any:
        return self.output_shape_for(boxes_shape, scores_shape)
