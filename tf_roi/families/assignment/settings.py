"""The settings of linear_assignment and of match_queries."""

import math
from typing import Any

from ...core import checks
from ...core.box_format import BoxFormat
from ..overlap.settings import MODES

MAX_COSTS = 8192 * 8192  # Of one problem, as in the kernels.
_LARGEST_FACTOR = 1e30


def assignment_settings(maximize: bool, max_cost: float | None, index_dtype: Any) -> dict[str, Any]:
    if max_cost is not None:
        max_cost = checks.check_number("max_cost", max_cost, -math.inf, math.inf)
    return {
        "maximize": checks.check_flag("maximize", maximize),
        "max_cost": max_cost,
        "index_dtype": checks.check_index_dtype(index_dtype),
    }


def assignment_attributes(
    maximize: bool, max_cost: float | None, index_dtype: Any
) -> dict[str, Any]:
    own = assignment_settings(maximize, max_cost, index_dtype)
    no_limit = -math.inf if own["maximize"] else math.inf
    return {
        "maximize": own["maximize"],
        "max_cost": repr(no_limit if max_cost is None else own["max_cost"]),
        "Tindex": own["index_dtype"],
    }


def query_settings(
    *,
    box_format: str,
    class_cost: str,
    iou_mode: str,
    alpha: float,
    groups: int,
    index_dtype: Any,
    **factors: float,
) -> dict[str, Any]:
    """`factors` are the three weights and gamma."""
    box_format = BoxFormat.of(box_format)
    return {
        "box_format": box_format,
        "class_cost": checks.check_choice("class_cost", class_cost, ("focal", "softmax")),
        "iou_mode": box_format.check_mode(iou_mode, MODES, "iou_mode"),
        "alpha": checks.check_number("alpha", alpha, 0, 1),
        "groups": checks.check_int("groups", groups, 1, 2**31 - 1),
        "index_dtype": checks.check_index_dtype(index_dtype),
    } | {name: checks.check_number(name, x, 0, _LARGEST_FACTOR) for name, x in factors.items()}
