"""The layers of a head without anchors."""

from typing import Any

import keras
import tensorflow as tf

from tf_roi.core import forms
from tf_roi.core.arguments import TensorLike
from tf_roi.core.box_format import PLANAR, BoxFormat
from tf_roi.core.layers import CHANNELS_LAST, OpLayer, resolve_layout, with_text_keys
from tf_roi.core.pyramid import Levels, Strides
from tf_roi.families.anchor_free import settings as anchor_free
from tf_roi.families.anchor_free.distances import decode_distances, encode_distances
from tf_roi.families.anchor_free.matching import PointMatches, match_points
from tf_roi.families.anchor_free.points import Points, make_points


@keras.saving.register_keras_serializable(package="tf_roi")
class PointGenerator(OpLayer):
    """Puts a point on every pixel of every level.

    The arguments are those of `tf_roi.make_points`. The call takes a list or dict of maps
    `[B, H, W, C]`, in `data_format`, and gives `Points` of `[A, 2]` and `[A, 1]`.

    Example:

    >>> maps = [keras.Input((10, 10, 64)), keras.Input((5, 5, 128))]
    >>> [x.shape for x in tf_roi.layers.PointGenerator(strides=[8, 16])(maps)]
    [(125, 2), (125, 1)]
    """

    def __init__(
        self,
        *,
        strides: Strides,
        offset: float = 0.5,
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        settings = anchor_free.point_settings(with_text_keys(strides), offset)
        super().__init__(settings | {"data_format": resolve_layout(data_format)}, **kwargs)

    def call(self, features: Levels) -> Points:
        strides, offset = self.settings["strides"], self.settings["offset"]
        with forms.hidden_constants(features):
            return make_points(self.map_sizes_of(features), strides=strides, offset=offset)


class _DistanceLayer(OpLayer):
    def __init__(self, *, box_format: str, **kwargs: Any) -> None:
        super().__init__({"box_format": BoxFormat.of(box_format, *PLANAR)}, **kwargs)


@keras.saving.register_keras_serializable(package="tf_roi")
class DistanceEncoder(_DistanceLayer):
    """Gives the distances from each point to the sides of its box.

    It is `tf_roi.encode_distances`. The call takes `(boxes, points)`: `[..., 4]` and `[..., 2]`
    give `[..., 4]`.

    Example:

    >>> encoder = tf_roi.layers.DistanceEncoder(box_format="xyxy")
    >>> encoder(keras.Input((125, 4)), tf.zeros([125, 2])).shape
    (None, 125, 4)
    """

    def call(self, boxes: TensorLike, points: TensorLike) -> tf.Tensor:
        return encode_distances(boxes, points, **self.settings)

    def compute_output_shape(self, boxes_shape: Any, points_shape: Any) -> Any:
        return self.output_shape_for(boxes_shape, points_shape)


@keras.saving.register_keras_serializable(package="tf_roi")
class DistanceDecoder(_DistanceLayer):
    """Gives the boxes whose sides lie at these distances from the points.

    It is `tf_roi.decode_distances`. The call takes `(distances, points)`: `[..., 4]` and `[..., 2]`
    give `[..., 4]`. The result is float32 under mixed precision too.

    Example:

    >>> decoder = tf_roi.layers.DistanceDecoder(box_format="center_xywhr_rad_cw")
    >>> decoder(keras.Input((125, 5)), tf.zeros([125, 2])).shape
    (None, 125, 5)
    """

    def call(self, distances: TensorLike, points: TensorLike) -> tf.Tensor:
        return decode_distances(distances, points, **self.settings)

    def compute_output_shape(self, distances_shape: Any, points_shape: Any) -> Any:
        return self.output_shape_for(distances_shape, points_shape)


@keras.saving.register_keras_serializable(package="tf_roi")
class PointMatcher(OpLayer):
    """Gives each true box the points inside it that already predict it best.

    The arguments are those of `tf_roi.match_points`. The call takes `(points, scores, predicted,
    boxes, labels=None)`: `[A, 2]`, `[B, A, C]`, `[B, A, 4]`, `[B, G, 4]` and `[B, G]` give
    `PointMatches` of `[B, A]`.

    Example:

    >>> matcher = tf_roi.layers.PointMatcher(box_format="xyxy", from_logits=True)
    >>> truth = {"boxes": keras.Input((20, 4)), "labels": keras.Input((20,), dtype="int32")}
    >>> matcher(tf.zeros([125, 2]), keras.Input((125, 80)), keras.Input((125, 4)), truth)[2].shape
    (None, 125)
    """

    def __init__(
        self,
        *,
        box_format: str,
        top_k: int = 10,
        alpha: float = 0.5,
        beta: float = 6.0,
        iou_mode: str | None = None,
        from_logits: bool = False,
        index_dtype: Any = "int64",
        **kwargs: Any,
    ) -> None:
        settings = anchor_free.matching_settings(
            box_format=box_format,
            top_k=top_k,
            alpha=alpha,
            beta=beta,
            iou_mode=iou_mode,
            from_logits=from_logits,
            index_dtype=index_dtype,
        )
        super().__init__(settings, **kwargs)

    def call(
        self,
        points: TensorLike,
        scores: TensorLike,
        predicted: TensorLike,
        boxes: TensorLike,
        labels: TensorLike | None = None,
    ) -> PointMatches:
        return match_points(points, scores, predicted, boxes, labels, **self.settings)
