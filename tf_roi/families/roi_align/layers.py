"""The RoIAlign layers."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_roi.core import checks
from tf_roi.core.arguments import TensorLike
from tf_roi.core.checks import IntOrPair
from tf_roi.core.layers import CHANNELS_LAST, RegionLayer, resolve_layout, with_text_keys
from tf_roi.core.pyramid import Levels, Pyramid, Strides
from tf_roi.families.roi_align.functions import multilevel_roi_align, roi_align
from tf_roi.families.roi_align.settings import align_attributes


def _checked_settings(data_format: str, **settings: Any) -> dict[str, Any]:
    checked = align_attributes(data_format=data_format, **settings)
    return {name: checked[name] for name in settings} | {"data_format": data_format}


@keras.saving.register_keras_serializable(package="tf_roi")
class RoIAlign(RegionLayer):
    """Crops each box from a feature map and resamples it to one size.

    The arguments are those of `tf_roi.roi_align`. The call takes `(features, boxes,
    box_indices=None, boxes_per_image=None)`: features `[B, H, W, C]` and boxes `[B, N, 4]` give
    `[B, N, h, w, C]`. Under mixed precision only the features are cast.

    Example:

    >>> features, boxes = keras.Input((None, None, 256)), keras.Input((None, 4))
    >>> layer = tf_roi.layers.RoIAlign(7, box_format="xyxy", spatial_scale=1 / 16)
    >>> layer(features, boxes).shape
    (None, None, 7, 7, 256)
    """

    _crop = staticmethod(roi_align)

    def __init__(
        self,
        output_size: IntOrPair,
        *,
        box_format: str,
        spatial_scale: float | Sequence[float] = 1.0,
        sampling_ratio: int = 0,
        aligned: bool = True,
        mode: str = "avg",
        position_sensitive: bool = False,
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        data_format = resolve_layout(data_format)
        settings = _checked_settings(
            output_size=output_size,
            box_format=box_format,
            sampling_ratio=sampling_ratio,
            aligned=aligned,
            mode=mode,
            position_sensitive=position_sensitive,
            data_format=data_format,
        )
        axes = settings["box_format"].axes
        settings["spatial_scale"] = checks.check_scale("spatial_scale", spatial_scale, axes)
        super().__init__(settings, **kwargs)


@keras.saving.register_keras_serializable(package="tf_roi")
class MultilevelRoIAlign(RegionLayer):
    """Crops each box from the level of a feature pyramid that suits its size.

    The arguments are those of `tf_roi.multilevel_roi_align`. The call takes `(features, boxes,
    box_indices=None, boxes_per_image=None, levels=None)`: a list or dict of maps
    `[B, H_level, W_level, C]` and boxes `[B, N, 4]` give `[B, N, h, w, C]`.

    Example:

    >>> features = [keras.Input((None, None, 256)) for _ in range(4)]
    >>> layer = tf_roi.layers.MultilevelRoIAlign(7, box_format="yxyx", strides=[4, 8, 16, 32])
    >>> layer(features, keras.Input((512, 4))).shape
    (None, 512, 7, 7, 256)
    """

    def __init__(
        self,
        output_size: IntOrPair,
        *,
        box_format: str,
        strides: Strides,
        canonical_size: float = 224,
        canonical_stride: float = 16,
        sampling_ratio: int = 0,
        aligned: bool = True,
        mode: str = "avg",
        position_sensitive: bool = False,
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        data_format = resolve_layout(data_format)
        settings = _checked_settings(
            output_size=output_size,
            box_format=box_format,
            sampling_ratio=sampling_ratio,
            aligned=aligned,
            mode=mode,
            position_sensitive=position_sensitive,
            data_format=data_format,
        )
        axes = settings["box_format"].axes
        settings |= {
            "strides": with_text_keys(Pyramid.of_strides(strides, data_format, axes).as_given()),
            "canonical_size": checks.check_positive("canonical_size", canonical_size),
            "canonical_stride": checks.check_positive("canonical_stride", canonical_stride),
        }
        super().__init__(settings, **kwargs)

    def call(
        self,
        features: Levels,
        boxes: TensorLike,
        box_indices: TensorLike | None = None,
        boxes_per_image: TensorLike | None = None,
        levels: TensorLike | None = None,
    ) -> tf.Tensor | tf.RaggedTensor:
        return multilevel_roi_align(
            self.cast_features(features),
            boxes,
            box_indices=box_indices,
            boxes_per_image=boxes_per_image,
            levels=levels,
            **self.settings,
        )
