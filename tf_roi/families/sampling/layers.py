"""The layers of grid sampling and deformable convolution."""

import math
from typing import Any

import keras
import tensorflow as tf

from tf_roi import _library
from tf_roi.core import checks
from tf_roi.core.arguments import TensorLike
from tf_roi.core.layers import CHANNELS_LAST, OpLayer, resolve_layout
from tf_roi.families.sampling.convolution import deform_conv2d
from tf_roi.families.sampling.functions import grid_sample
from tf_roi.families.sampling.settings import grid_settings


@keras.saving.register_keras_serializable(package="tf_roi")
class GridSample(OpLayer):
    """Reads each image at the points of a grid.

    The arguments are those of `tf_roi.grid_sample`. The call takes `(features, grid)`: features
    `[B, H, W, C]` and a grid `[B, ..., 2]` give `[B, ..., C]`. Under mixed precision only the
    features are cast.

    Example:

    >>> tf_roi.layers.GridSample()(keras.Input((None, None, 3)), keras.Input((28, 28, 2))).shape
    (None, 28, 28, 3)
    """

    def __init__(
        self,
        *,
        mode: str = "bilinear",
        padding_mode: str = "zeros",
        align_corners: bool = False,
        units: str = "signed",
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        data_format = resolve_layout(data_format)
        super().__init__(
            grid_settings(mode, padding_mode, align_corners, units, data_format), **kwargs
        )

    def call(self, features: TensorLike, grid: TensorLike) -> tf.Tensor:
        return grid_sample(self.cast_features(features), grid, **self.settings)

    def compute_output_shape(self, features_shape: Any, grid_shape: Any) -> Any:
        return self.output_shape_for(features_shape, grid_shape)


@keras.saving.register_keras_serializable(package="tf_roi")
class DeformConv2D(keras.layers.Conv2D):
    """A `Conv2D` that learns where to move the taps of each window, and how much each counts.

    It takes `Conv2D`'s arguments, and turns `[B, H, W, C]` into `[B, H', W', filters]`. A second
    convolution, `predictor`, gives the offsets of `tf_roi.deform_conv2d`, and then the logits of
    the mask. That starts at zero, and the mask is twice the sigmoid, so the layer starts as a plain
    convolution.

    Args:
        offset_groups: How many groups of the input's channels have offsets of their own.
        use_mask: False gives the first version of deformable convolution, which has none.

    Example:

    >>> tf_roi.layers.DeformConv2D(16, 3, strides=2, padding="same")(keras.Input((8, 8, 4))).shape
    (None, 4, 4, 16)
    """

    def __init__(
        self, *args: Any, offset_groups: int = 1, use_mask: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.supports_jit = _library.supports_jit()
        self.offset_groups = checks.check_int("offset_groups", offset_groups, 1, 2**31 - 1)
        self.use_mask = checks.check_flag("use_mask", use_mask)
        self.predictor = keras.layers.Conv2D(
            self.offset_groups * math.prod(self.kernel_size) * (3 if self.use_mask else 2),
            self.kernel_size,
            kernel_initializer="zeros",
            dtype=self.dtype_policy,
            name="predictor",
            **self._window(),
        )

    def _window(self) -> dict[str, Any]:
        return {x: getattr(self, x) for x in ("strides", "padding", "dilation_rate", "data_format")}

    def _channel_axis(self) -> int:
        return 1 if self.data_format == "channels_first" else 3

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        if (channels := input_shape[self._channel_axis()]) % self.offset_groups:
            raise ValueError(
                f"offset_groups is {self.offset_groups}, but must divide the {channels} channels"
            )
        self.predictor.build(input_shape)

    def convolution_op(self, inputs: tf.Tensor, kernel: Any) -> tf.Tensor:
        offsets, mask = self.predictor(inputs), None
        if self.use_mask:
            taps = self.predictor.filters // 3
            offsets, logits = tf.split(offsets, [2 * taps, taps], self._channel_axis())
            mask = 2 * tf.sigmoid(logits)
        return deform_conv2d(inputs, offsets, kernel, mask=mask, **self._window())

    def get_config(self) -> dict[str, Any]:
        own = {"offset_groups": self.offset_groups, "use_mask": self.use_mask}
        return super().get_config() | own
