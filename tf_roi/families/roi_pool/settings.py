"""RoIPool's settings."""

from typing import Any

from ...core import checks
from ...core.box_format import BoxFormat, Kind
from ...core.checks import IntOrPair
from ...core.regions.settings import region_attributes
from ..roi_align.settings import align_attributes


def pool_attributes(
    output_size: IntOrPair,
    box_format: str,
    return_argmax: bool,
    position_sensitive: bool,
    data_format: str,
) -> dict[str, Any]:
    """Position-sensitive pooling takes a mean, and so gets the attributes of RoIAlign's ops."""
    box_format = BoxFormat.of(box_format, Kind.UPRIGHT)
    return_argmax = checks.check_flag("return_argmax", return_argmax)
    if not checks.check_flag("position_sensitive", position_sensitive):
        return region_attributes(output_size, box_format, data_format)
    if return_argmax:
        raise ValueError("position_sensitive takes a mean, so return_argmax must not be set")
    return align_attributes(
        output_size, box_format, aligned=False, position_sensitive=True, data_format=data_format
    ) | {"mode": "pixels"}
