"""RoIPool in stock ops."""

from typing import Any

import tensorflow as tf

from tf_roi.core.maths import tensors, windows
from tf_roi.core.regions.pixel_bins import pixel_bins
from tf_roi.core.regions.stock import Regions, per_box


def roi_pool_with_argmax(*inputs: Any, **attributes: Any) -> tuple[tf.Tensor, tf.Tensor]:
    regions = Regions(*inputs[:5], **attributes)
    crops, argmax = windows.maximum(
        tensors.pixel_table(regions.maps),
        per_box(regions.first_row),
        [pixel_bins(regions, side) for side in regions.sides],
        regions.crops_shape,
    )
    return regions.in_callers_form(crops), regions.in_callers_form(tf.cast(argmax, tf.int64))


def roi_pool(*inputs: Any, **attributes: Any) -> tf.Tensor:
    return roi_pool_with_argmax(*inputs, **attributes)[0]
