"""The layer that pastes masks."""

from typing import Any

import keras
import tensorflow as tf

from tf_roi.core import checks
from tf_roi.core.arguments import TensorLike
from tf_roi.core.box_format import BoxFormat, Kind
from tf_roi.core.checks import IntOrPair
from tf_roi.core.layers import CHANNELS_LAST, OpLayer, resolve_layout
from tf_roi.families.paste import settings as paste
from tf_roi.families.paste.functions import paste_masks


@keras.saving.register_keras_serializable(package="tf_roi")
class MaskPaster(OpLayer):
    """Stretches each mask over its box, in a plane the size of the image.

    The arguments are those of `tf_roi.paste_masks`. The call takes `(masks, boxes,
    boxes_per_image=None, like=None)`: `[B, N, h, w]` and `[B, N, 4]` give `[B, N, H, W]`. H and W
    are those of the images `like`, in `data_format`; or they are the constructor's `image_size`.

    Example:

    >>> images, masks = keras.Input((480, None, 3)), keras.Input((100, 28, 28))
    >>> paster = tf_roi.layers.MaskPaster(box_format="xyxy")
    >>> paster(masks, keras.Input((100, 4)), like=images).shape
    (None, 100, 480, None)
    """

    def __init__(
        self,
        image_size: IntOrPair | None = None,
        *,
        box_format: str,
        threshold: float | None = 0.5,
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        data_format = resolve_layout(data_format)
        if image_size is not None:
            image_size = checks.check_sides("image_size", image_size, 1, paste.MAX_IMAGE_SIDE)
        settings = {
            "image_size": image_size,
            "box_format": BoxFormat.of(box_format, Kind.UPRIGHT),
            "threshold": paste.check_threshold(threshold),
            "data_format": data_format,
        }
        super().__init__(settings, **kwargs)

    def call(
        self,
        masks: TensorLike,
        boxes: TensorLike,
        boxes_per_image: TensorLike | None = None,
        like: TensorLike | None = None,
    ) -> tf.Tensor | tf.RaggedTensor:
        return paste_masks(
            masks,
            boxes,
            self.size_from("image_size", like),
            box_format=self.settings["box_format"],
            boxes_per_image=boxes_per_image,
            threshold=self.settings["threshold"],
        )
