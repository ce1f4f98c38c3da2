"""RoIAlign as ONNX's RoiAlign."""

from typing import Any

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core.box_format import Kind
from tf_roi.core.onnx_form import OnnxForm
from tf_roi.core.regions.onnx import crop_levels
from tf_roi.core.regions.stock import Regions
from tf_roi.families.roi_align import stock

_LONGEST_SIDE = 2**14
_MOST_ADAPTIVE_SAMPLES = 2**22


def _is_too_large(regions: Regions, sampling_ratio: int) -> tf.Tensor:
    """Runtimes place samples in float32, and store every adaptive one, even those off the map."""
    sides, lengths = [], []
    for side, bins in zip((regions.y, regions.x), regions.output_size, strict=True):
        sides.append(tf.maximum(tf.abs(side.size) * side.scale, bins))
        lengths.append(tf.cast(tf.maximum(side.length, bins), tf.float32))
    too_long = [x > tf.maximum(2 * y, _LONGEST_SIDE) for x, y in zip(sides, lengths, strict=True)]
    most = tf.maximum(4 * lengths[0] * lengths[1], _MOST_ADAPTIVE_SAMPLES)
    return too_long[0] | too_long[1] | ((sides[0] * sides[1] > most) & (sampling_ratio <= 0))


def _trace(*inputs: Any, **attributes: Any) -> tf.Tensor | None:
    shared, sampling = stock.split_attributes(attributes)
    is_plain = shared["box_format"].kind == Kind.UPRIGHT and not (
        shared["position_sensitive"] or sampling.garden_offset
    )
    if inputs[0][0].dtype != tf.float32 or sampling.mode not in ("avg", "onnx_max") or not is_plain:
        return None
    regions = Regions(*inputs[:5], **shared)
    regions.refuse(_is_too_large(regions, sampling.sampling_ratio))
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
