"""ONNX's region operators take one float32 level with channels first, and flat xyxy boxes that are
all real."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf_roi.core.maths import tensors
from tf_roi.core.onnx_form import MARK
from tf_roi.core.regions.stock import Regions


def crop_levels(
    op: Callable[..., tf.Tensor], regions: Regions, wanted: tf.Tensor, **settings: Any
) -> tf.Tensor:
    """Each level crops its own boxes. Those that are not `wanted` get zeros."""
    boxes = tf.stack([regions.x.low, regions.y.low, regions.x.high, regions.y.high], axis=1)
    settings |= {
        "output_size": regions.output_size,
        "box_format": "xyxy",
        "min_areas": ["0"],
        "channels_first": True,
    }
    crops, places, done = [tf.zeros([1, regions.channels, *regions.output_size])], 0, 0
    for number, (maps, scale) in enumerate(zip(regions.maps, regions.scales, strict=True)):
        is_own = wanted & tf.equal(regions.level, number)
        rows, ones = tf.reshape(tf.where(is_own), [-1]), tf.cast(is_own, tf.int32)
        images = tf.cast(tf.gather(regions.image, rows), tf.int64)
        inputs = [tensors.to_layout(maps, True)], tf.gather(boxes, rows), [images]
        crops.append(op(*inputs, [], [], [], scales=[repr(scale)], name=MARK, **settings))
        places += ones * (done + tf.cumsum(ones))
        done += tf.size(rows)
    return regions.in_callers_form(tf.gather(tf.concat(crops, 0), places), channels_first=True)
