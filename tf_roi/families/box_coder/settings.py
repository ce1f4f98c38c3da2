"""The settings of box coding."""

import math
import numbers
from typing import Any

import numpy as np

from ...core import checks
from ...core.box_format import BoxFormat

DEFAULT_MAX_LOG_SCALE = math.log(1000 / 16)


def coder_attributes(
    box_format: str,
    pairwise: bool,
    pixel_offset: int,
    anchor_frame: bool = False,
    swap_edges: bool = False,
) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "box_format": BoxFormat.of(box_format),
        "pairwise": checks.check_flag("pairwise", pairwise),
        "pixel_offset": checks.check_int("pixel_offset", pixel_offset, 0, 1),
        "anchor_frame": checks.check_flag("anchor_frame", anchor_frame),
        "swap_edges": checks.check_flag("swap_edges", swap_edges),
    }
    is_rotated = attributes["box_format"].is_rotated
    for name in ["pixel_offset"] if is_rotated else ["anchor_frame", "swap_edges"]:
        if attributes[name]:
            raise ValueError(f"{name} is set, but boxes of the format {box_format} have none")
    return attributes


def check_max_log_scale(value: float | None) -> float | None:
    if value is None or value == math.inf:
        return None
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise TypeError(f"max_log_scale is {value!r}, but must be a number or None")
    if not math.isfinite(value):
        raise ValueError(f"max_log_scale is {value!r}, but must be finite, or None")
    return float(value)


def check_variance(variance: Any, columns: int = 4) -> tuple[float, ...]:
    if np.shape(variance) != (columns,):
        count = ("four", "five", "six")[columns - 4]
        raise ValueError(f"variance is {variance!r}, but must be {count} numbers")
    return tuple(checks.check_positive(f"variance[{i}]", v) for i, v in enumerate(variance))


def cap_attributes(max_log_scale: float | None) -> dict[str, Any]:
    """What decoding adds to `coder_attributes`."""
    cap = check_max_log_scale(max_log_scale)
    return {"max_log_scale": "inf" if cap is None else repr(cap)}
