"""RoIAlign's settings."""

import numbers
from typing import Any

from . import checks, regions
from .checks import IntOrPair

_MAX_SAMPLING_RATIO = 1024


def align_attributes(
    output_size: IntOrPair,
    box_format: str,
    sampling_ratio: int,
    aligned: bool,
    mode: str,
    data_format: str,
) -> dict[str, Any]:
    """Checks the settings that do not depend on the levels."""
    return regions.region_attributes(output_size, box_format, data_format) | {
        "sampling_ratio": checks.check_int(
            "sampling_ratio", sampling_ratio, -1, _MAX_SAMPLING_RATIO
        ),
        "aligned": checks.check_flag("aligned", aligned),
        "mode": checks.check_choice("mode", mode, ("avg", "max", "onnx_max")),
        "garden_offset": (),
    }


def garden_attributes(output_size: IntOrPair, sample_offset: float) -> dict[str, Any]:
    """Model Garden's sampling, in place of `align_attributes`."""
    if not isinstance(sample_offset, numbers.Real) or not 0 <= float(sample_offset) <= 1:
        raise ValueError(f"sample_offset is {sample_offset!r}, but must be a number from 0 to 1")
    attributes = align_attributes(output_size, "yxyx", 1, False, "avg", "channels_last")
    return attributes | {"garden_offset": [repr(float(sample_offset))]}
