"""The box coding layers."""

from typing import Any

import keras
import tensorflow as tf

from tf_roi.core.arguments import TensorLike
from tf_roi.core.layers import OpLayer
from tf_roi.families.box_coder.functions import decode_boxes, encode_boxes
from tf_roi.families.box_coder.settings import (
    DEFAULT_MAX_LOG_SCALE,
    check_max_log_scale,
    check_variance,
    coder_attributes,
)


def _checked_settings(variance: Any, *others: Any) -> dict[str, Any]:
    settings = coder_attributes(*others)
    columns = settings["box_format"].columns
    return settings | {"variance": None if variance is None else check_variance(variance, columns)}


@keras.saving.register_keras_serializable(package="tf_roi")
class BoxEncoder(OpLayer):
    """Expresses boxes as deltas from anchors.

    The arguments are those of `tf_roi.encode_boxes`, with `variance` as plain numbers. The call
    takes `(boxes, anchors, variance=None)`, each `[..., 4]`; a variance there replaces the
    constructor's. The result is float32 under mixed precision too.

    Example:

    >>> encoder = tf_roi.layers.BoxEncoder(box_format="xyxy", pairwise=True)
    >>> encoder(keras.Input((10, 4)), keras.Input((8732, 4))).shape
    (None, 10, 8732, 4)
    """

    def __init__(
        self,
        *,
        box_format: str,
        variance: Any = None,
        pairwise: bool = False,
        pixel_offset: int = 0,
        anchor_frame: bool = False,
        swap_edges: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            _checked_settings(
                variance, box_format, pairwise, pixel_offset, anchor_frame, swap_edges
            ),
            **kwargs,
        )

    def call(
        self, boxes: TensorLike, anchors: TensorLike, variance: TensorLike | None = None
    ) -> tf.Tensor | tf.RaggedTensor:
        return encode_boxes(boxes, anchors, **self.settings_with(variance=variance))

    def compute_output_shape(self, boxes_shape: Any, anchors_shape: Any) -> Any:
        return self.output_shape_for(boxes_shape, anchors_shape)


@keras.saving.register_keras_serializable(package="tf_roi")
class BoxDecoder(OpLayer):
    """Applies deltas to anchors.

    The arguments are those of `tf_roi.decode_boxes`, with `variance` as plain numbers. The call
    takes `(deltas, anchors, variance=None)`, each `[..., 4]`; a variance there replaces the
    constructor's. The result is float32 under mixed precision too.

    Example:

    >>> decoder = tf_roi.layers.BoxDecoder(box_format="xyxy", variance=(0.1, 0.1, 0.2, 0.2))
    >>> decoder(keras.Input((512, 80, 4)), keras.Input((512, 1, 4))).shape
    (None, 512, 80, 4)
    """

    def __init__(
        self,
        *,
        box_format: str,
        variance: Any = None,
        pairwise: bool = False,
        pixel_offset: int = 0,
        max_log_scale: float | None = DEFAULT_MAX_LOG_SCALE,
        anchor_frame: bool = False,
        swap_edges: bool = False,
        **kwargs: Any,
    ) -> None:
        settings = _checked_settings(
            variance, box_format, pairwise, pixel_offset, anchor_frame, swap_edges
        )
        settings["max_log_scale"] = check_max_log_scale(max_log_scale)
        super().__init__(settings, **kwargs)

    def call(
        self, deltas: TensorLike, anchors: TensorLike, variance: TensorLike | None = None
    ) -> tf.Tensor | tf.RaggedTensor:
        return decode_boxes(deltas, anchors, **self.settings_with(variance=variance))

    def compute_output_shape(self, deltas_shape: Any, anchors_shape: Any) -> Any:
        return self.output_shape_for(deltas_shape, anchors_shape)
