"""Grid sampling and deformable attention."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_roi.core import arguments, gradients, sizes
from tf_roi.core.arguments import BYTE_TYPES, TensorLike, has_layer
from tf_roi.families.sampling.op import SAMPLE
from tf_roi.families.sampling.settings import MAX_SIDE, attention_attributes, grid_attributes


@has_layer("GridSample")
def grid_sample(
    features: TensorLike,
    grid: TensorLike,
    *,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
    units: str = "signed",
    data_format: str = "channels_last",
    name: str | None = None,
) -> tf.Tensor:
    """Reads each image at the points of a grid, as PyTorch's function of this name does.

    It is differentiable in the features and in the grid.

    Args:
        features: `[B, H, W, C]`, or `[B, C, H, W]`; float16, bfloat16, float32 or float64. uint8
            and bool give float32. A volume is `[B, D, H, W, C]`, or `[B, C, D, H, W]`.
        grid: `[B, ..., 2]`, points as `(x, y)`. In a volume they are `(x, y, z)`. One that is NaN
            gives NaN, and an infinite one lies outside the map.
        mode: `"bilinear"`, `"nearest"` or, for images, `"bicubic"`.
        padding_mode: What lies outside the map: `"zeros"`; `"border"`, its nearest pixel; or
            `"reflection"`.
        align_corners: Whether the map ends at the centres of its outer pixels, and not at their
            outer edges.
        units: `"signed"` goes from -1 to 1 across the map, and `"relative"` from 0 to 1. With
            `"pixels"`, the centre of pixel `i` lies at `i`.
        data_format: `"channels_last"` or `"channels_first"`.
        name: A name for the op.

    Returns:
        `[B, ..., C]`, or `[B, C, ...]`, with the features' type.

    Example:

    >>> ramp = tf.reshape(tf.range(16.0), [1, 4, 4, 1])
    >>> tf_roi.grid_sample(ramp, [[[1.5, 2], [9, 9]]], units="pixels").numpy().tolist()
    [[[9.5], [0.0]]]
    """
    attributes = grid_attributes(mode, padding_mode, align_corners, units, data_format)
    features = arguments.as_features("features", features, takes_bytes=True)
    features = tf.cast(features, tf.float32) if features.dtype in BYTE_TYPES else features
    grid = arguments.as_coordinates("grid", grid, arguments.real_type(features))
    return SAMPLE([], features, grid, [], name=name or "grid_sample", **attributes)


@has_layer("DeformableAttention")
def deformable_attention(
    values: TensorLike,
    points: TensorLike,
    weights: TensorLike,
    *,
    map_sizes: Any,
    points_per_level: Sequence[int] | None = None,
    mode: str = "bilinear",
    name: str | None = None,
) -> tf.Tensor:
    """Gives each head of each query a weighted sum of samples from the levels of a pyramid.

    This is the core of Deformable DETR's attention. It stores no samples, and is differentiable in
    the values, the points and the weights.

    Args:
        values: `[B, S, M, D]` for M heads: the pixels of one level after the other, each in
            row-major order. float16, bfloat16, float32 or float64.
        points: `[B, Q, M, L, P, 2]`, or with `points_per_level` `[B, Q, M, N, 2]`. Each is
            `(x, y)`, from 0 to 1 across its map. Outside a map there are zeros.
        weights: Shaped like the points without their last axis. No softmax is applied.
        map_sizes: Each level's `(H, W)`, or an integer tensor `[L, 2]`.
        points_per_level: How many of the N points each level has, such as `(3, 6, 3)`.
        mode: `"bilinear"`, or RT-DETRv2's `"discrete"`. That reads the pixel `floor(x * W + 0.5)`,
            clamped to the map, and gives the points no gradient.
        name: A name for the op.

    Returns:
        `[B, Q, M * D]`, with the values' type.

    Example:

    >>> values = tf.reshape([1.0, 2, 3, 4, 10], [1, 5, 1, 1])
    >>> centres, weights = tf.fill([1, 1, 1, 2, 1, 2], 0.5), tf.fill([1, 1, 1, 2, 1], 0.5)
    >>> sums = tf_roi.deformable_attention(values, centres, weights, map_sizes=[(2, 2), (1, 1)])
    >>> sums.numpy().tolist()
    [[[6.25]]]
    """
    attributes = attention_attributes(points_per_level, mode)
    values = arguments.as_features("values", values)
    real = arguments.real_type(values)
    return SAMPLE(
        level_sizes(map_sizes),
        values,
        arguments.as_coordinates("points", points, real),
        [arguments.as_real("weights", weights, real)],
        name=name or "deformable_attention",
        **attributes,
    )


def level_sizes(map_sizes: Any) -> list[tf.Tensor]:
    """An int64 `(H, W)` on the host for each level."""
    if arguments.is_tensor(map_sizes):
        table = arguments.as_indices("map_sizes", map_sizes)
        if not table.shape.is_compatible_with([None, 2]) or not table.shape.with_rank(2)[0]:
            raise ValueError(
                f"map_sizes has shape {table.shape}, but must be [L, 2], with L known and above 0"
            )
        with gradients.on_host():
            known = tf.get_static_value(table)
            map_sizes = tf.unstack(table) if known is None else known
    is_list = isinstance(map_sizes, (Sequence, np.ndarray)) and len(map_sizes) > 0
    if not is_list or any(np.isscalar(size) for size in map_sizes):
        raise ValueError(f"map_sizes is {map_sizes!r}, but must have a (H, W) for each level")
    return [sizes.as_size(f"map_sizes[{i}]", x, MAX_SIDE) for i, x in enumerate(map_sizes)]
