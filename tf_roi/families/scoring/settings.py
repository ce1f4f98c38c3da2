"""The settings of average precision."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...core import checks
from ...core.box_format import BoxFormat, Kind

MAX_THRESHOLDS = 32
MAX_AREA_RANGES = 63  # The op takes one more, for all areas.
_COCO_THRESHOLDS = np.linspace(0.5, 0.95, 10).tolist()
_COCO_AREAS = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, math.inf)}

AreaRanges = Mapping[str, Sequence[float]] | Sequence[Sequence[float]]


def _as_list(name: str, value: Any, most: int) -> list[Any]:
    values = [value] if checks.is_one_number(value) else list(value)
    if not 1 <= len(values) <= most:
        raise ValueError(f"{name} has {len(values)} numbers, but must have from 1 to {most}")
    return values


def _check_area_ranges(ranges: AreaRanges) -> dict[str, list[float]]:
    if not isinstance(ranges, Mapping):
        if np.shape(ranges) != (3, 2):
            raise ValueError(
                f"area_ranges is {ranges!r}, but must be three pairs, for small, medium and large "
                "objects, or a dict of pairs"
            )
        ranges = dict(zip(_COCO_AREAS, ranges, strict=True))
    if len(ranges) > MAX_AREA_RANGES:
        raise ValueError(f"area_ranges has {len(ranges)} pairs, but may have {MAX_AREA_RANGES}")
    checked = {}
    for key, pair in ranges.items():
        name = f"area_ranges[{key!r}]"
        if np.shape(pair) != (2,):
            raise ValueError(f"{name} is {pair!r}, but must be (least, most)")
        low = checks.check_number(name, pair[0], 0, math.inf)
        checked[str(key)] = [low, checks.check_number(name, pair[1], low, math.inf)]
    return checked


class Settings:
    def __init__(
        self,
        box_format: str,
        of: str = "boxes",
        iou_thresholds: float | Sequence[float] | None = None,
        max_detections: int | Sequence[int] = (1, 10, 100),
        area_ranges: AreaRanges | None = None,
    ) -> None:
        self.has_masks = checks.check_choice("of", of, ("boxes", "masks")) == "masks"
        self.box_format = BoxFormat.of(box_format, *[Kind.UPRIGHT] * self.has_masks)
        given = _COCO_THRESHOLDS if iou_thresholds is None else iou_thresholds
        self.thresholds = [
            checks.check_number("iou_thresholds", threshold, 0, 1)
            for threshold in _as_list("iou_thresholds", given, MAX_THRESHOLDS)
        ]
        self.limits = sorted(
            checks.check_int("max_detections", limit, 1, 2**31 - 1)
            for limit in _as_list("max_detections", max_detections, 32)
        )
        self._given_ranges = None if area_ranges is None else _check_area_ranges(area_ranges)

    @property
    def area_ranges(self) -> dict[str, Any]:
        if self._given_ranges is not None:
            return self._given_ranges
        if self.box_format.is_relative and not self.has_masks:
            # A relative box does not say how many pixels it covers, so none has one of these sizes.
            return dict.fromkeys(_COCO_AREAS, (math.inf, math.inf))
        return _COCO_AREAS

    def config(self) -> dict[str, Any]:
        return {
            "box_format": str(self.box_format),
            "of": "masks" if self.has_masks else "boxes",
            "iou_thresholds": self.thresholds,
            "max_detections": self.limits,
            "area_ranges": self._given_ranges,
        }
