"""RoIAlign's settings."""

import numbers
from typing import Any

from ...core import checks
from ...core.box_format import Kind
from ...core.checks import IntOrPair
from ...core.regions.settings import region_attributes

_MAX_SAMPLING_RATIO = 1024
MEANS = ("avg", "exact")
MAXIMA = ("max", "onnx_max")
_MODES = {Kind.UPRIGHT: MEANS + MAXIMA, Kind.ROTATED: ("avg",), Kind.VOLUME: MEANS}


def align_attributes(
    output_size: IntOrPair,
    box_format: str,
    *,
    sampling_ratio: int = 0,
    aligned: bool = True,
    mode: str = "avg",
    position_sensitive: bool = False,
    data_format: str = "channels_last",
) -> dict[str, Any]:
    """Checks the settings that do not depend on the levels."""
    shared = region_attributes(output_size, box_format, data_format)
    mode = shared["box_format"].check_mode(mode, _MODES)
    if position_sensitive := checks.check_flag("position_sensitive", position_sensitive):
        checks.check_choice("with position_sensitive, mode", mode, MEANS)
        if shared["box_format"].kind != Kind.UPRIGHT:
            raise ValueError(f"position_sensitive needs upright boxes, and not {box_format}")
    return shared | {
        "sampling_ratio": checks.check_int(
            "sampling_ratio", sampling_ratio, -1, _MAX_SAMPLING_RATIO
        ),
        "aligned": checks.check_flag("aligned", aligned),
        "mode": mode,
        "garden_offset": (),
        "mosaic": False,
        "position_sensitive": position_sensitive,
    }


def garden_attributes(output_size: IntOrPair, sample_offset: float) -> dict[str, Any]:
    """Model Garden's sampling, in place of `align_attributes`."""
    if not isinstance(sample_offset, numbers.Real) or not 0 <= float(sample_offset) <= 1:
        raise ValueError(f"sample_offset is {sample_offset!r}, but must be a number from 0 to 1")
    attributes = align_attributes(output_size, "yxyx", sampling_ratio=1, aligned=False)
    return attributes | {"garden_offset": [repr(float(sample_offset))]}
