"""Calls of max pooling and unpooling, for sequences, images and volumes."""

import numpy as np

from tests.cases import numbers
from tests.draws import Call, traits
from tests.support.lazy import tf_roi


def _maps(draw):
    """Also returns their number of axes, their layout, and whether they have NaN and ties."""
    axes, layout, has_holes = draw.one_of(2, 2, 1, 3), draw.layout(), draw.chance(0.3)
    shape = draw.count(), *draw.sides(axes), draw.one_of(2, 1)
    maps = numbers.ties_and_holes(draw.rng, shape) if has_holes else draw.rng.normal(size=shape)
    maps = maps.astype(draw.one_of("float16", draw.real(), draw.real(), draw.real()))
    return numbers.in_layout(maps, layout == "channels_first", axes), axes, layout, has_holes


def max_pool_with_mask(draw):
    maps, axes, layout, has_holes = _maps(draw)
    sides = maps.shape[2:] if layout == "channels_first" else maps.shape[1:-1]
    size = draw.one_of(1, 2, 2, 3, 4, 50, 5000 if axes < 3 else 9)
    settings = {
        "pool_size": (size,) * axes,
        "strides": draw.one_of(None, 1, 2, 3),
        "padding": draw.one_of("same", "valid" if size <= min(sides) else "same", size // 2),
        "ceil_mode": draw.chance(),
        "index_dtype": draw.one_of("int64", "int32"),
        "data_format": layout,
    }
    own = traits(odd_features=has_holes)
    return Call(tf_roi.max_pool_with_mask, {"inputs": maps}, settings, ("inputs",), own)


def max_unpool(draw):
    values, axes, layout, _ = _maps(draw)
    size = draw.sides(axes)
    indices = draw.rng.integers(-1, np.prod(size), values.shape, draw.one_of("int64", "int32"))
    settings = {"output_size": size, "data_format": layout}
    return Call(tf_roi.max_unpool, {"values": values, "indices": indices}, settings, ("values",))
