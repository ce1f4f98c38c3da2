"""The settings of non-maximum suppression, and of merging."""

import math
import sys
from typing import Any

from ...core import checks
from ...core.box_format import BoxFormat, Kind

MAX_DETECTIONS = 2**20
NO_LIMIT = 2**31 - 1
_IOU_MODES = ("iou", "ios")
_MERGES = {
    Kind.UPRIGHT: ("union", "mean", "best"),
    Kind.ROTATED: ("best",),
    Kind.VOLUME: ("union", "mean", "best"),
}


def _limit(name: str, value: int | None) -> int:
    return NO_LIMIT if value is None else checks.check_int(name, value, 0, NO_LIMIT)


def _shared_attributes(
    max_detections: int, box_format: str, across_classes: bool, index_dtype: Any
) -> dict[str, Any]:
    return {
        "max_detections": checks.check_int("max_detections", max_detections, 0, MAX_DETECTIONS),
        "box_format": BoxFormat.of(box_format),
        "across_classes": checks.check_flag("across_classes", across_classes),
        "Tindex": checks.check_index_dtype(index_dtype),
    }


def suppression_attributes(
    max_detections: int,
    box_format: str,
    *,
    best_class_only: bool = False,
    across_classes: bool = False,
    max_candidates: int | None = None,
    max_per_class: int | None = None,
    soft_sigma: float = 0.0,
    iou_mode: str = "iou",
    index_dtype: Any = "int64",
) -> dict[str, Any]:
    return _shared_attributes(max_detections, box_format, across_classes, index_dtype) | {
        "iou_mode": checks.check_choice("iou_mode", iou_mode, _IOU_MODES),
        "sorts_corners": False,
        "best_class_only": checks.check_flag("best_class_only", best_class_only),
        "max_candidates": _limit("max_candidates", max_candidates),
        "max_per_class": _limit("max_per_class", max_per_class),
        "soft_sigma": repr(checks.check_number("soft_sigma", soft_sigma, 0, sys.float_info.max)),
    }


def merge_attributes(
    max_detections: int,
    box_format: str,
    *,
    mode: str = "ios",
    merge: str = "union",
    across_classes: bool = False,
    index_dtype: Any = "int64",
) -> dict[str, Any]:
    shared = _shared_attributes(max_detections, box_format, across_classes, index_dtype)
    return shared | {
        "iou_mode": checks.check_choice("mode", mode, _IOU_MODES),
        "merge": shared["box_format"].check_mode(merge, _MERGES, "merge"),
    }


def check_iou_threshold(value: float, name: str = "iou_threshold") -> float:
    return checks.check_number(name, value, 0, 1)


def check_score_threshold(value: float | None, from_logits: bool) -> float | None:
    bounds = (0, 1) if from_logits else (-math.inf, math.inf)
    return None if value is None else checks.check_number("score_threshold", value, *bounds)
