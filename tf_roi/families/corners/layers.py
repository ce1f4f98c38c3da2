"""The layers between boxes and their corners."""

from typing import Any

import keras
import tensorflow as tf

from tf_roi.core.arguments import TensorLike
from tf_roi.core.box_format import PLANAR, BoxFormat
from tf_roi.core.layers import OpLayer
from tf_roi.families.corners.functions import box_corners, boxes_from_corners


class _CornerLayer(OpLayer):
    def __init__(self, *, box_format: str, **kwargs: Any) -> None:
        super().__init__({"box_format": BoxFormat.of(box_format, *PLANAR)}, **kwargs)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return self.output_shape_for(input_shape)


@keras.saving.register_keras_serializable(package="tf_roi")
class BoxCorners(_CornerLayer):
    """Gives the corners of each box, as `tf_roi.box_corners` does: `[..., 4, 2]`.

    Example:

    >>> tf_roi.layers.BoxCorners(box_format="center_xywhr_rad_cw")(keras.Input((9, 5))).shape
    (None, 9, 4, 2)
    """

    def call(self, boxes: TensorLike) -> tf.Tensor | tf.RaggedTensor:
        return box_corners(boxes, **self.settings)


@keras.saving.register_keras_serializable(package="tf_roi")
class BoxesFromCorners(_CornerLayer):
    """Gives the smallest box around points `[..., 4, 2]`, as `tf_roi.boxes_from_corners` does.

    Example:

    >>> layer = tf_roi.layers.BoxesFromCorners(box_format="center_xywhr_rad_cw")
    >>> layer(keras.Input((9, 4, 2))).shape
    (None, 9, 5)
    """

    def call(self, corners: TensorLike) -> tf.Tensor | tf.RaggedTensor:
        return boxes_from_corners(corners, **self.settings)
