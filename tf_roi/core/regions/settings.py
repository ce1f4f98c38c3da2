"""The settings that the region operators share."""

import math
from typing import Any

from .. import checks
from ..box_format import BoxFormat
from ..checks import IntOrPair
from ..pyramid import Pyramid

_MAX_CROP_SIDE = 4096


def region_attributes(output_size: IntOrPair, box_format: str, data_format: str) -> dict[str, Any]:
    own = BoxFormat.of(box_format)
    return {
        "output_size": checks.check_sides("output_size", output_size, 1, _MAX_CROP_SIDE, own.axes),
        "box_format": own,
        "channels_first": checks.is_channels_first(data_format),
    }


def single_level_attributes(spatial_scale: Any, box_format: BoxFormat) -> dict[str, Any]:
    axes = box_format.axes
    scales = checks.for_each_axis(checks.check_scale("spatial_scale", spatial_scale, axes), axes)
    # A relative box is a fraction of the map, and dividing by the scale and back would round it.
    texts = ("1",) if box_format.is_relative else tuple(map(repr, scales))
    return {"scales": texts, "min_areas": ("0",)}


def pyramid_attributes(
    pyramid: Pyramid, canonical_size: float, canonical_stride: float, axes: int = 2
) -> dict[str, Any]:
    size = checks.check_positive("canonical_size", canonical_size)
    unit = checks.check_positive("canonical_stride", canonical_stride)
    levels = [checks.for_each_axis(stride, axes) for stride in pyramid.levels.values()]
    min_sides = ([step * size / unit for step in level] * (axes // len(level)) for level in levels)
    return {
        "scales": [repr(1 / step) for level in levels for step in level],
        "min_areas": [repr(math.prod(sides)) for sides in min_sides],
    }
