"""The settings that the region operators share."""

from typing import Any

from .. import checks
from ..checks import IntOrPair

_MAX_CROP_SIDE = 4096


def region_attributes(output_size: IntOrPair, box_format: str, data_format: str) -> dict[str, Any]:
    box_format = checks.check_box_format(box_format)
    axes = checks.axes_of(box_format)
    return {
        "output_size": checks.check_sides("output_size", output_size, 1, _MAX_CROP_SIDE, axes),
        "box_format": box_format,
        "channels_first": checks.is_channels_first(data_format),
    }


def single_level_attributes(spatial_scale: Any, box_format: str) -> dict[str, Any]:
    axes = checks.axes_of(box_format)
    scales = checks.for_each_axis(checks.check_scale("spatial_scale", spatial_scale, axes), axes)
    # A relative box is a fraction of the map, and dividing by the scale and back would round it.
    texts = ("1",) if box_format.startswith("rel_") else tuple(map(repr, scales))
    return {"scales": texts, "min_areas": ("0",)}
