"""The pooling and unpooling layers."""

from typing import Any

import keras
import tensorflow as tf

from tf_roi.core import checks
from tf_roi.core.arguments import TensorLike
from tf_roi.core.checks import IntOrPair
from tf_roi.core.layers import CHANNELS_LAST, OpLayer, resolve_layout
from tf_roi.families.max_pool.functions import max_pool_with_mask, max_unpool
from tf_roi.families.max_pool.settings import MAX_SIDE, pool_attributes


@keras.saving.register_keras_serializable(package="tf_roi")
class MaxPoolWithMask(OpLayer):
    """Takes the maximum of each window, and says which pixel it came from.

    The arguments are those of `tf_roi.max_pool_with_mask`. The call takes `[B, H, W, C]` and
    returns `(values, indices)`, both `[B, h, w, C]`. It takes sequences and volumes too.

    Example:

    >>> values, indices = tf_roi.layers.MaxPoolWithMask(2)(keras.Input((360, 480, 64)))
    >>> values.shape, indices.dtype
    ((None, 180, 240, 64), 'int64')
    """

    def __init__(
        self,
        pool_size: IntOrPair = 2,
        *,
        strides: IntOrPair | None = None,
        padding: str | IntOrPair = "valid",
        ceil_mode: bool = False,
        index_dtype: Any = "int64",
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        data_format = resolve_layout(data_format)
        checked = pool_attributes(pool_size, strides, padding, ceil_mode, index_dtype, data_format)
        # Single numbers stay, since only the call shows how many axes there are.
        pick = slice(None) if checks.count_axes(pool_size, strides, padding) else 0
        settings = {name: checked[name][pick] for name in ("pool_size", "strides")} | {
            "ceil_mode": checked["ceil_mode"],
            "padding": padding if isinstance(padding, str) else checked["padding_size"][pick],
            "index_dtype": checked["Tindex"],
            "data_format": data_format,
        }
        super().__init__(settings, **kwargs)

    def call(self, inputs: TensorLike) -> tuple[tf.Tensor, tf.Tensor]:
        return max_pool_with_mask(self.cast_features(inputs), **self.settings)

    def compute_output_shape(self, inputs_shape: Any) -> Any:
        return self.output_shape_for(inputs_shape)


@keras.saving.register_keras_serializable(package="tf_roi")
class MaxUnpool(OpLayer):
    """Writes each value at its index in a map of zeros, as `tf_roi.max_unpool` does.

    The call takes `(values, indices, like=None)`: values and indices `[B, h, w, C]` give
    `[B, H, W, C]`. H and W are those of `like`, which is usually what was pooled; or they are the
    constructor's `output_size`.

    Example:

    >>> images = keras.Input((45, None, 8))
    >>> values, indices = tf_roi.layers.MaxPoolWithMask(2, ceil_mode=True)(images)
    >>> tf_roi.layers.MaxUnpool()(values, indices, like=images).shape
    (None, 45, None, 8)
    """

    def __init__(
        self,
        output_size: IntOrPair | None = None,
        *,
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        data_format = resolve_layout(data_format)
        if output_size is not None:
            axes = checks.count_axes(output_size)
            sides = checks.check_sides("output_size", output_size, 1, MAX_SIDE, axes or 1)
            output_size = sides if axes else sides[0]
        super().__init__({"output_size": output_size, "data_format": data_format}, **kwargs)

    def call(
        self, values: TensorLike, indices: TensorLike, like: TensorLike | None = None
    ) -> tf.Tensor:
        size = self.size_from("output_size", like)
        return max_unpool(
            self.cast_features(values), indices, size, data_format=self.settings["data_format"]
        )

    def compute_output_shape(
        self, values_shape: Any, indices_shape: Any, like_shape: Any = None
    ) -> Any:
        like = None if like_shape is None else keras.KerasTensor(like_shape)
        indices = keras.KerasTensor(indices_shape, "int64")
        return self.compute_output_spec(keras.KerasTensor(values_shape), indices, like).shape
