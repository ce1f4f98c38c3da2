"""RoIPool as ONNX's MaxRoiPool."""

from typing import Any

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core.onnx_form import OnnxForm
from tf_roi.core.regions.onnx import crop_levels
from tf_roi.core.regions.stock import Regions

# Runtimes hold a box's edges in int32, where the kernels round in float32.
_FARTHEST = 2**23


def _trace(*inputs: Any, **attributes: Any) -> tf.Tensor | None:
    if inputs[0][0].dtype != tf.float32:
        return None
    regions = Regions(*inputs[:5], **attributes)
    for side in regions.sides:
        regions.refuse(tf.maximum(tf.abs(side.low), tf.abs(side.high)) * side.scale > _FARTHEST)
    return crop_levels(raw_ops.tf_roi_roi_pool, regions, regions.usable)


def _rewrite(node: Any) -> None:
    maps, boxes, images = node.inputs
    column = node.make("Unsqueeze", node.as_float32(images), node.constant(1))
    rois = node.make("Concat", column, boxes, axis=1)
    size, scale = list(node["output_size"]), float(node["scales"][0])
    node.become("MaxRoiPool", maps, rois, pooled_shape=size, spatial_scale=scale)


ROI_POOL = OnnxForm("TfRoi>RoiPool", _trace, _rewrite)
