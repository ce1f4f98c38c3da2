"""Sampling as ONNX's GridSample, once for each level.

Stock ops bring each point onto or near its map first. A runtime then sees no NaN, nothing huge and
no tie between two nearest pixels, which it might treat in its own way.
"""

import functools
import itertools
from typing import Any

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core.maths import tensors
from tf_roi.core.onnx_form import MARK, OnnxForm
from tf_roi.families.sampling.settings import grid_attributes
from tf_roi.families.sampling.stock import Points
from tf_roi.families.sampling.stock_axis import Axis

_MARGIN = 4  # No tap of a point this far outside reaches the map.


def _in_signed_units(axis: Axis, interpolates: bool) -> tf.Tensor:
    position = axis.position if interpolates else axis.nearest()
    position = tf.minimum(tf.maximum(position, -_MARGIN), axis.length + _MARGIN)
    return (2 * position + 1) / tf.maximum(axis.length, 1) - 1


def _trace(sizes: Any, values: tf.Tensor, *others: Any, **attributes: Any) -> tf.Tensor | None:
    mode, has_zeros = attributes["mode"], attributes["padding_mode"] == "zeros"
    is_volume = not sizes and values.shape.rank != 4
    if values.dtype != tf.float32 or is_volume or (mode == "bicubic" and not has_zeros):
        return None
    points, interpolates = Points(sizes, values, *others, **attributes), mode.startswith("bi")
    settings = grid_attributes(
        mode if interpolates else "nearest",
        "zeros" if has_zeros else "border",
        data_format="channels_first",
    )
    images, heads, channels = points.images, points.heads, points.channels

    def by_plane(of_points: tf.Tensor) -> tf.Tensor:
        """[B * M, Q, N] from [rows, N]."""
        count = sum(points.counts)
        moved = tf.transpose(
            tf.reshape(of_points, [images, points.queries, heads, count]), [0, 2, 1, 3]
        )
        return tf.reshape(moved, [images * heads, points.queries, count])

    grid = tf.stack([by_plane(_in_signed_units(x, interpolates)) for x in points.axes[::-1]], 3)
    is_number = functools.reduce(tf.logical_and, (axis.is_number for axis in points.axes))
    weights = tf.ones([]) if points.weights is None else points.weights
    weights = by_plane(tensors.choose(is_number, weights, float("nan")))[:, None]
    planes, ends, sums = (
        tf.transpose(points.values, [0, 2, 3, 1]),
        [0, *itertools.accumulate(points.counts)],
        [],
    )
    for level, sides in enumerate(points.sides):
        own = slice(ends[level], ends[level + 1])
        pixels = planes[..., points.starts[level] : points.starts[level + 1]]
        maps = tf.reshape(pixels, [images * heads, channels, *sides])
        samples = raw_ops.tf_roi_sample([], maps, grid[:, :, own], [], name=MARK, **settings)
        sums.append(tf.reduce_sum(samples * weights[..., own], 3))
    by_head = tf.reshape(tf.add_n(sums), [images, heads * channels, points.queries])
    return points.in_callers_form(tf.transpose(by_head, [0, 2, 1]))


def _rewrite(node: Any) -> None:
    settings = {name: node[name].decode() for name in ("mode", "padding_mode")}
    node.become("GridSample", *node.inputs, align_corners=0, **settings)


SAMPLE = OnnxForm("TfRoi>Sample", _trace, _rewrite)
