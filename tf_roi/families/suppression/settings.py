"""The settings of non-maximum suppression."""

import math
import sys
from typing import Any

from ...core import checks
from ...core.box_format import BoxFormat

MAX_DETECTIONS = 2**20
NO_LIMIT = 2**31 - 1


def _limit(name: str, value: int | None) -> int:
    return NO_LIMIT if value is None else checks.check_int(name, value, 0, NO_LIMIT)


def suppression_attributes(
    max_detections: int,
    box_format: str,
    *,
    best_class_only: bool = False,
    across_classes: bool = False,
    max_candidates: int | None = None,
    max_per_class: int | None = None,
    soft_sigma: float = 0.0,
    index_dtype: Any = "int64",
) -> dict[str, Any]:
    return {
        "max_detections": checks.check_int("max_detections", max_detections, 0, MAX_DETECTIONS),
        "box_format": BoxFormat.of(box_format),
        "sorts_corners": False,
        "best_class_only": checks.check_flag("best_class_only", best_class_only),
        "across_classes": checks.check_flag("across_classes", across_classes),
        "max_candidates": _limit("max_candidates", max_candidates),
        "max_per_class": _limit("max_per_class", max_per_class),
        "soft_sigma": repr(checks.check_number("soft_sigma", soft_sigma, 0, sys.float_info.max)),
        "Tindex": checks.check_index_dtype(index_dtype),
    }


def check_iou_threshold(value: float) -> float:
    return checks.check_number("iou_threshold", value, 0, 1)


def check_score_threshold(value: float | None, from_logits: bool) -> float | None:
    bounds = (0, 1) if from_logits else (-math.inf, math.inf)
    return None if value is None else checks.check_number("score_threshold", value, *bounds)
