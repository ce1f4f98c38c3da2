"""Drop-ins for KerasHub: the two slow layers of its RetinaNet, and its D-FINE detector.

Only `DFineObjectDetector` imports KerasHub, when it is first used.
"""

import importlib
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras.utils import bounding_boxes

from tf_roi.core import arguments, checks
from tf_roi.core.arguments import TensorLike
from tf_roi.core.box_format import BoxFormat, Kind
from tf_roi.core.layers import OpLayer
from tf_roi.families.box_coder import settings as box_coder
from tf_roi.families.box_coder.functions import encode_boxes
from tf_roi.families.matching import settings as matching
from tf_roi.families.matching.functions import match_boxes
from tf_roi.families.overlap.functions import box_iou
from tf_roi.families.suppression import settings as suppression
from tf_roi.families.suppression.functions import non_max_suppression

__all__ = ["NonMaxSuppression", "RetinaNetLabelEncoder"]

# What KerasHub's matcher says of an anchor. Any other value is background.
_OBJECT, _IGNORED = 1, -2


def __getattr__(name: str) -> Any:
    if name != "DFineObjectDetector":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module("tf_roi.compat.d_fine").DFineObjectDetector


@keras.saving.register_keras_serializable("tf_roi.keras_hub", "DFineObjectDetector")
class _DFineLoader(keras.Model):
    """Holds the detector's name until that is imported, so that a `.keras` file can find it."""

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> keras.Model:
        return __getattr__("DFineObjectDetector").from_config(config)


@keras.saving.register_keras_serializable(package="tf_roi.keras_hub")
class NonMaxSuppression(OpLayer):
    """KerasHub's layer of this name, for a detector's `prediction_decoder`.

    Each box counts for its best class, and suppresses boxes of every class. Of equal scores, the
    lower row wins.

    The call takes `(box_prediction [B, N, 4], class_prediction [B, N, C], images=None)`. It returns
    a dict of `"boxes"` `[B, M, 4]`, `"confidence"` and `"labels"` `[B, M]`, all padded with -1, and
    `"num_detections"` `[B]`.

    Example:

    >>> layer = tf_roi.compat.keras_hub.NonMaxSuppression("xyxy", False, max_detections=2)
    >>> boxes = tf.constant([[[0.0, 0, 4, 4], [0, 0, 4, 3]]])
    >>> layer(boxes, tf.constant([[[0.6, 0.1], [0.2, 0.9]]]))["labels"].numpy().tolist()
    [[1, -1]]
    """

    def __init__(
        self,
        bounding_box_format: str,
        from_logits: bool,
        iou_threshold: float = 0.5,
        confidence_threshold: float = 0.5,
        max_detections: int = 100,
        **kwargs: Any,
    ) -> None:
        BoxFormat.of(bounding_box_format, Kind.UPRIGHT)
        super().__init__({}, **kwargs)
        # KerasHub's models read these, and its users set them.
        self.bounding_box_format = bounding_box_format
        self.from_logits = checks.check_flag("from_logits", from_logits)
        self.iou_threshold = suppression.check_iou_threshold(iou_threshold)
        self.confidence_threshold = confidence_threshold
        self.max_detections = max_detections

    def call(
        self, box_prediction: TensorLike, class_prediction: TensorLike, images: Any = None
    ) -> dict[str, tf.Tensor]:
        found = non_max_suppression(
            box_prediction,
            class_prediction,
            self.max_detections,
            box_format=self.bounding_box_format,
            # KerasHub also suppresses an IoU that equals the threshold.
            iou_threshold=float(np.nextafter(np.float32(self.iou_threshold), np.float32(0))),
            score_threshold=self.confidence_threshold,
            from_logits=self.from_logits,
            best_class_only=True,
            across_classes=True,
        )
        is_real = found.indices >= 0
        return {
            "boxes": tf.where(tf.expand_dims(is_real, -1), found.boxes, -1),
            "confidence": tf.where(is_real, found.scores, -1),
            "labels": tf.cast(found.labels, tf.int32),
            "num_detections": tf.cast(found.counts, tf.int32),
        }

    def get_config(self) -> dict[str, Any]:
        names = "bounding_box_format from_logits iou_threshold confidence_threshold max_detections"
        return super().get_config() | {name: getattr(self, name) for name in names.split()}


@keras.saving.register_keras_serializable(package="tf_roi.keras_hub")
class RetinaNetLabelEncoder(OpLayer):
    """KerasHub's layer of this name, for a detector's `label_encoder`.

    RetinaNet's own has `encoding_format="center_xywh"`, which is not the default, there or here.
    With `box_matcher_force_match_for_each_col`, a box that overlaps no anchor forces no match.
    KerasHub gives such boxes the first anchor, and with that setting can fail on a CPU.

    The call takes `(images [B, H, W, C], gt_boxes [B, N, 4], gt_classes [B, N])`. It returns each
    anchor's deltas `[B, A, 4]` and class `[B, A]`.

    Example:

    >>> generator = keras.layers.Lambda(lambda _: {"P3": tf.eye(4)[2:] + [0.0, 0, 4, 4]})
    >>> generator.bounding_box_format = "xyxy"
    >>> encoder = tf_roi.compat.keras_hub.RetinaNetLabelEncoder(generator, "xyxy")
    >>> encoder(tf.ones([1, 8, 8, 3]), tf.constant([[[0.0, 0, 5, 2]]]), tf.constant([[7]]))[1][0]
    <tf.Tensor: shape=(2,), dtype=float32, numpy=array([ 7., -1.], dtype=float32)>
    """

    def __init__(
        self,
        anchor_generator: keras.Layer,
        bounding_box_format: str,
        encoding_format: str = "center_yxhw",
        positive_threshold: float = 0.5,
        negative_threshold: float = 0.4,
        box_variance: Sequence[float] = (1.0, 1.0, 1.0, 1.0),
        background_class: float = -1.0,
        ignore_class: float = -2.0,
        box_matcher_match_values: Sequence[int] = (-1, _IGNORED, _OBJECT),
        box_matcher_force_match_for_each_col: bool = False,
        **kwargs: Any,
    ) -> None:
        BoxFormat.of(bounding_box_format, Kind.UPRIGHT)
        low, high = matching.check_thresholds((negative_threshold, positive_threshold))
        if len(box_matcher_match_values) != 3:
            raise ValueError(
                f"box_matcher_match_values is {box_matcher_match_values}, but must be three numbers"
            )
        settings = {
            "bounding_box_format": bounding_box_format,
            "encoding_format": checks.check_choice(
                "encoding_format", encoding_format, ("center_xywh", "center_yxhw")
            ),
            "positive_threshold": high,
            "negative_threshold": low,
            "box_variance": box_coder.check_variance(box_variance),
            "background_class": float(background_class),
            "ignore_class": float(ignore_class),
            "box_matcher_match_values": tuple(box_matcher_match_values),
            "box_matcher_force_match_for_each_col": checks.check_flag(
                "box_matcher_force_match_for_each_col", box_matcher_force_match_for_each_col
            ),
        }
        super().__init__(settings, **kwargs)
        self.anchor_generator, self.bounding_box_format = anchor_generator, bounding_box_format

    def call(
        self, images: TensorLike, gt_boxes: TensorLike, gt_classes: TensorLike
    ) -> tuple[tf.Tensor, tf.Tensor]:
        own, encoding = self.settings, self.settings["encoding_format"]
        if len(images.shape) != 4:
            raise ValueError(f"images has shape {images.shape}, but must be [B, H, W, C]")

        def convert(boxes: TensorLike, source: str, target: str) -> tf.Tensor:
            boxes = arguments.as_coordinates("gt_boxes", boxes, tf.float32)
            return bounding_boxes.convert_format(
                boxes, source, target, *keras.ops.shape(images)[1:3]
            )

        # The added row is for an image without boxes to gather. It has no area.
        boxes = tf.pad(
            convert(gt_boxes, self.bounding_box_format, "xyxy"), [[0, 0], [0, 1], [0, 0]]
        )
        classes = tf.reshape(tf.cast(gt_classes, tf.float32), tf.shape(gt_boxes)[:2])
        classes = tf.pad(classes, [[0, 0], [0, 1]])
        anchors = tf.concat(list(self.anchor_generator(images).values()), 0)
        anchors = convert(anchors, self.anchor_generator.bounding_box_format, "xyxy")
        indices, states, _ = match_boxes(
            anchors,
            boxes,
            box_format="xyxy",
            thresholds=(own["negative_threshold"], own["positive_threshold"]),
            keep_best=False,
        )
        if own["box_matcher_force_match_for_each_col"]:
            indices, states = _force_matches(anchors, boxes, indices, states)

        centers, sides = tf.split(convert(boxes, "xyxy", encoding), 2, -1)
        boxes = tf.concat([centers, tf.maximum(sides, keras.config.epsilon())], -1)
        deltas = encode_boxes(
            tf.gather(boxes, indices, batch_dims=1),
            convert(anchors, "xyxy", encoding),
            box_format=encoding,
            variance=own["box_variance"],
        )
        return deltas, self._classes(tf.gather(classes, indices, batch_dims=1), states)

    def _classes(self, matched: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
        own = self.settings
        meanings = {_OBJECT: matched, _IGNORED: own["ignore_class"]}
        below, between, above = (
            meanings.get(value, own["background_class"])
            for value in own["box_matcher_match_values"]
        )
        return tf.where(states > 0, above, tf.where(states < 0, between, below))

    def get_config(self) -> dict[str, Any]:
        generator = keras.layers.serialize(self.anchor_generator)
        return super().get_config() | {"anchor_generator": generator}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "RetinaNetLabelEncoder":
        generator = keras.layers.deserialize(config["anchor_generator"])
        return cls(**config | {"anchor_generator": generator})


def _force_matches(
    anchors: tf.Tensor, boxes: tf.Tensor, indices: tf.Tensor, states: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each box takes its first best anchor, which `keep_best` would leave to its own best box."""
    ious = box_iou(boxes, anchors, box_format="xyxy")
    images, rows, count = tf.unstack(tf.shape(ious, tf.int64))
    places = tf.argmax(ious, 2) + count * tf.range(images)[:, None]
    claims = tf.where(tf.reduce_max(ious, 2) > 0, tf.range(rows), rows)
    first = tf.math.unsorted_segment_min(claims, places, images * count)
    first = tf.reshape(first, tf.shape(indices))
    return tf.where(first < rows, first, indices), tf.where(first < rows, 1 + 0 * states, states)
