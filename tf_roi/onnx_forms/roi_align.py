"""RoIAlign as ONNX's RoiAlign."""

from typing import Any

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.onnx_forms import OnnxForm
from tf_roi.onnx_forms.regions import crop_levels
from tf_roi.stock import roi_align
from tf_roi.stock.regions import Regions


def _trace(*inputs: Any, **attributes: Any) -> tf.Tensor | None:
    shared, sampling = roi_align.split_attributes(attributes)
    if inputs[0][0].dtype != tf.float32 or sampling.mode == "max" or sampling.garden_offset:
        return None
    regions = Regions(*inputs[:5], **shared)
    wanted = regions.usable
    if sampling.aligned and sampling.sampling_ratio <= 0:
        # These have no samples, which ONNX leaves undefined.
        wanted &= (regions.y.size > 0) & (regions.x.size > 0)
    return crop_levels(raw_ops.tf_roi_roi_align, regions, wanted, **sampling._asdict())


def _rewrite(node: Any) -> None:
    height, width = node["output_size"]
    node.become(
        "RoiAlign",
        *node.inputs,
        output_height=height,
        output_width=width,
        spatial_scale=float(node["scales"][0]),
        sampling_ratio=max(node["sampling_ratio"], 0),
        coordinate_transformation_mode="half_pixel" if node["aligned"] else "output_half_pixel",
        mode="avg" if node["mode"] == b"avg" else "max",
    )


ROI_ALIGN = OnnxForm("TfRoi>RoiAlign", _trace, _rewrite)
