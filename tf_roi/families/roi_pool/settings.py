"""RoIPool's settings."""

from typing import Any

from ...core import checks
from ...core.checks import IntOrPair
from ...core.regions import settings as regions
from ..roi_align import settings as roi_align


def pool_attributes(
    output_size: IntOrPair,
    box_format: str,
    return_argmax: bool,
    position_sensitive: bool,
    data_format: str,
) -> dict[str, Any]:
    """Position-sensitive pooling takes a mean, and so gets the attributes of RoIAlign's ops."""
    box_format = checks.check_upright_format(box_format)
    return_argmax = checks.check_flag("return_argmax", return_argmax)
    if not checks.check_flag("position_sensitive", position_sensitive):
        return regions.region_attributes(output_size, box_format, data_format)
    if return_argmax:
        raise ValueError("position_sensitive takes a mean, so return_argmax must not be set")
    sampling = 0, False, "avg", data_format, True
    return roi_align.align_attributes(output_size, box_format, *sampling) | {"mode": "pixels"}
