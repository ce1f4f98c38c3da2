"""The layer that measures overlap."""

from typing import Any

import keras
import tensorflow as tf

from tf_roi.core.arguments import TensorLike
from tf_roi.core.layers import OpLayer
from tf_roi.families.overlap.functions import box_iou
from tf_roi.families.overlap.settings import overlap_attributes


@keras.saving.register_keras_serializable(package="tf_roi")
class BoxIoU(OpLayer):
    """Measures how much boxes overlap.

    The arguments are those of `tf_roi.box_iou`. The call takes `(boxes, others)`: `[..., N, 4]` and
    `[..., M, 4]` give `[..., N, M]`. The result is float32 under mixed precision too.

    Example:

    >>> layer = tf_roi.layers.BoxIoU(box_format="xyxy", mode="giou")
    >>> layer(keras.Input((100, 4)), keras.Input((None, 4))).shape
    (None, 100, None)
    """

    def __init__(
        self, *, box_format: str, pairwise: bool = True, mode: str = "iou", **kwargs: Any
    ) -> None:
        super().__init__(overlap_attributes(box_format, pairwise, mode), **kwargs)

    def call(self, boxes: TensorLike, others: TensorLike) -> tf.Tensor:
        return box_iou(boxes, others, **self.settings)

    def compute_output_shape(self, boxes_shape: Any, others_shape: Any) -> Any:
        return self.output_shape_for(boxes_shape, others_shape)
