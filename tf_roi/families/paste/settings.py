"""The settings of pasting masks."""

from typing import Any

from ...core import checks
from ...core.box_format import BoxFormat, Kind

MAX_IMAGE_SIDE = 2**16


def check_threshold(threshold: float | None) -> float | None:
    return None if threshold is None else checks.check_number("threshold", threshold, 0, 1)


def paste_attributes(box_format: str, threshold: float | None) -> dict[str, Any]:
    return {
        "box_format": BoxFormat.of(box_format, Kind.UPRIGHT),
        "threshold": [] if threshold is None else [repr(check_threshold(threshold))],
    }
