"""What is traced for ONNX: a native op in the one form that ONNX has, between stock ops.

That form is float32 with channels first, one level, and flat xyxy boxes that are all real.
`conversion` then replaces each such op with ONNX's. Any other setting takes the stock form.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.stock import max_pool, roi_align, roi_pool, switch, tensors
from tf_roi.stock.regions import Regions

MARK = "in_onnx_form"  # The name of those ops.


def _crop_levels(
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


def _roi_align(*inputs: Any, **attributes: Any) -> tf.Tensor:
    shared, sampling = roi_align.split_attributes(attributes)
    if inputs[0][0].dtype != tf.float32 or sampling.mode == "max" or sampling.garden_offset:
        return roi_align.roi_align(*inputs, **attributes)
    regions = Regions(*inputs[:5], **shared)
    wanted = regions.usable
    if sampling.aligned and sampling.sampling_ratio <= 0:
        # These have no samples, which ONNX leaves undefined.
        wanted &= (regions.y.size > 0) & (regions.x.size > 0)
    return _crop_levels(raw_ops.tf_roi_roi_align, regions, wanted, **sampling._asdict())


def _roi_pool(*inputs: Any, **attributes: Any) -> tf.Tensor:
    if inputs[0][0].dtype != tf.float32:
        return roi_pool.roi_pool(*inputs, **attributes)
    regions = Regions(*inputs[:5], **attributes)
    return _crop_levels(raw_ops.tf_roi_roi_pool, regions, regions.usable)


def _windows_mean_the_same(attributes: dict[str, Any]) -> bool:
    """Runtimes differ on a window that starts past the input, and on "same" with gaps."""
    padding = attributes["padding_size"]
    if padding and not attributes["ceil_mode"]:
        return True
    sides = zip(attributes["pool_size"], attributes["strides"], padding or (0, 0), strict=True)
    return all(stride + margin <= size for size, stride, margin in sides)


def _max_pool_with_mask(inputs: tf.Tensor, **attributes: Any) -> tuple[tf.Tensor, tf.Tensor]:
    if inputs.dtype != tf.float32 or not _windows_mean_the_same(attributes):
        return max_pool.max_pool_with_mask(inputs, **attributes)
    last = not attributes["channels_first"]
    values, indices = raw_ops.tf_roi_max_pool_with_mask(
        tensors.to_layout(inputs, last),
        name=MARK,
        **attributes | {"channels_first": True, "Tindex": tf.int64},
    )
    indices = tf.cast(indices, attributes["Tindex"])
    return tensors.to_channels_last(values, last), tensors.to_channels_last(indices, last)


def _max_unpool(
    output_size: tf.Tensor, values: tf.Tensor, indices: tf.Tensor, *, channels_first: bool
) -> tf.Tensor:
    """ONNX's indices count through the whole result, so all of it is one row here. That row has a
    spare place for skipped values, and must be no shorter than the input."""
    if values.dtype == tf.float64:
        return max_pool.max_unpool(output_size, values, indices, channels_first=channels_first)
    targets, total, shape = max_pool.unpool_targets(output_size, indices, channels_first)
    size = tf.cast(tf.stack([1, tf.maximum(total + 1, tf.size(targets))]), tf.int64)
    real = tf.cast(values, tf.float32)
    as_row = [tf.reshape(x, [1, 1, 1, -1]) for x in (real, tf.cast(targets, tf.int64))]
    row = raw_ops.tf_roi_max_unpool(size, *as_row, channels_first=True, name=MARK)
    return tf.cast(tf.reshape(tf.reshape(row, [-1])[:total], shape), values.dtype)


FORMS: switch.Forms = {
    **switch.STOCK_FORMS,
    "tf_roi_roi_align": _roi_align,
    "tf_roi_roi_pool": _roi_pool,
    "tf_roi_max_pool_with_mask": _max_pool_with_mask,
    "tf_roi_max_unpool": _max_unpool,
}
