"""The settings of matching, and of sampling the matches."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core import checks
from ...core.box_format import BoxFormat

MAX_SAMPLES = 2**20
Thresholds = float | Sequence[float]


def check_thresholds(thresholds: Any) -> tuple[float, float]:
    is_pair = isinstance(thresholds, (Sequence, np.ndarray)) and np.ndim(thresholds) > 0
    pair = thresholds if is_pair else (thresholds, thresholds)
    if len(pair) != 2:
        raise ValueError(f"thresholds is {thresholds!r}, but must be a number or (low, high)")
    low, high = (checks.check_number("thresholds", value, 0, 1) for value in pair)
    if low > high:
        raise ValueError(f"thresholds is {thresholds!r}, but must be in the order (low, high)")
    return low, high


def match_attributes(
    box_format: str, thresholds: Thresholds, keep_best: bool, index_dtype: Any
) -> dict[str, Any]:
    return {
        "box_format": BoxFormat.of(box_format),
        "thresholds": list(map(repr, check_thresholds(thresholds))),
        "keep_best": checks.check_flag("keep_best", keep_best),
        "Tindex": checks.check_index_dtype(index_dtype),
    }


def sample_settings(count: int, max_object_share: float) -> dict[str, Any]:
    return {
        "count": checks.check_int("count", count, 1, MAX_SAMPLES),
        "max_object_share": checks.check_number("max_object_share", max_object_share, 0, 1),
    }


def sample_attributes(count: int, max_object_share: float) -> dict[str, int]:
    count, share = sample_settings(count, max_object_share).values()
    return {"count": count, "most_objects": int(count * share)}
