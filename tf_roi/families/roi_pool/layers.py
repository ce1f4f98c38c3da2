"""The RoIPool layer."""

from typing import Any

import keras

from tf_roi.core import checks
from tf_roi.core.checks import IntOrPair
from tf_roi.core.layers import CHANNELS_LAST, RegionLayer, resolve_layout
from tf_roi.families.roi_pool.functions import roi_pool
from tf_roi.families.roi_pool.settings import pool_attributes


@keras.saving.register_keras_serializable(package="tf_roi")
class RoIPool(RegionLayer):
    """Rounds each box to whole pixels, and takes the maximum of each of its bins.

    The arguments are those of `tf_roi.roi_pool`. The call takes `(features, boxes,
    box_indices=None, boxes_per_image=None)`: features `[B, H, W, C]` and boxes `[B, N, 4]` give
    `[B, N, h, w, C]`. Under mixed precision only the features are cast.

    Example:

    >>> features, boxes = keras.Input((None, None, 512)), keras.Input((300, 4))
    >>> tf_roi.layers.RoIPool(7, box_format="xyxy", spatial_scale=1 / 16)(features, boxes).shape
    (None, 300, 7, 7, 512)
    """

    _crop = staticmethod(roi_pool)

    def __init__(
        self,
        output_size: IntOrPair,
        *,
        box_format: str,
        spatial_scale: float = 1.0,
        return_argmax: bool = False,
        position_sensitive: bool = False,
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        data_format = resolve_layout(data_format)
        checked = pool_attributes(
            output_size, box_format, return_argmax, position_sensitive, data_format
        )
        settings = {
            "output_size": checked["output_size"],
            "box_format": checked["box_format"],
            "spatial_scale": checks.check_positive("spatial_scale", spatial_scale),
            "return_argmax": bool(return_argmax),
            "position_sensitive": bool(position_sensitive),
            "data_format": data_format,
        }
        super().__init__(settings, **kwargs)
