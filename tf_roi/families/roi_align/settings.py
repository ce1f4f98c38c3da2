"""RoIAlign's settings."""

import numbers
from typing import Any

from ...core import checks
from ...core.checks import IntOrPair
from ...core.regions import settings as regions

_MAX_SAMPLING_RATIO = 1024
MEANS = ("avg", "exact")
MAXIMA = ("max", "onnx_max")
_MODES = MEANS + MAXIMA


def align_attributes(
    output_size: IntOrPair,
    box_format: str,
    sampling_ratio: int,
    aligned: bool,
    mode: str,
    data_format: str,
    position_sensitive: bool = False,
) -> dict[str, Any]:
    """Checks the settings that do not depend on the levels."""
    shared = regions.region_attributes(output_size, box_format, data_format)
    mode = checks.check_mode(mode, shared["box_format"], _MODES, MEANS[:1], MEANS)
    if mosaic := checks.check_flag("position_sensitive", position_sensitive):
        checks.check_choice("with position_sensitive, mode", mode, MEANS)
        if checks.columns_of(shared["box_format"]) != 4:
            raise ValueError(f"position_sensitive needs upright boxes, and not {box_format}")
    return shared | {
        "sampling_ratio": checks.check_int(
            "sampling_ratio", sampling_ratio, -1, _MAX_SAMPLING_RATIO
        ),
        "aligned": checks.check_flag("aligned", aligned),
        "mode": mode,
        "garden_offset": (),
        "mosaic": mosaic,
    }


def garden_attributes(output_size: IntOrPair, sample_offset: float) -> dict[str, Any]:
    """Model Garden's sampling, in place of `align_attributes`."""
    if not isinstance(sample_offset, numbers.Real) or not 0 <= float(sample_offset) <= 1:
        raise ValueError(f"sample_offset is {sample_offset!r}, but must be a number from 0 to 1")
    attributes = align_attributes(output_size, "yxyx", 1, False, "avg", "channels_last")
    return attributes | {"garden_offset": [repr(float(sample_offset))]}
