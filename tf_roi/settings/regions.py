"""The settings that the region operators share."""

from typing import Any

from . import checks
from .checks import IntOrPair

_MAX_CROP_SIDE = 4096


def region_attributes(output_size: IntOrPair, box_format: str, data_format: str) -> dict[str, Any]:
    return {
        "output_size": checks.check_pair("output_size", output_size, 1, _MAX_CROP_SIDE),
        "box_format": checks.check_box_format(box_format),
        "channels_first": checks.is_channels_first(data_format),
    }


def single_level_attributes(spatial_scale: float, box_format: str) -> dict[str, Any]:
    scale = checks.check_positive("spatial_scale", spatial_scale)
    # A relative box is a fraction of the map, and dividing by the scale and back would round it.
    return {"scales": ("1" if box_format.startswith("rel_") else repr(scale),), "min_areas": ("0",)}
