"""The settings of making anchors, and of proposing boxes from them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...core import checks
from ...core.box_format import PLANAR, BoxFormat
from ...core.pyramid import Pyramid, Strides
from ..box_coder import settings as box_coder
from ..suppression import settings as suppression

Sizes = Sequence[float | Sequence[float]] | Mapping[Any, float | Sequence[float]]


def _positives(name: str, values: Any) -> list[float]:
    values = values if np.ndim(values) else [values]
    if len(values) == 0:
        raise ValueError(f"{name} is empty, but must have at least one number")
    return [checks.check_positive(name, value) for value in values]


def _angles(angles: Any, box_format: BoxFormat) -> list[float]:
    if not box_format.is_rotated:
        raise ValueError(f"angles is given, but needs a rotated box_format, and not {box_format}")
    if np.ndim(angles) != 1 or len(angles) == 0:
        raise ValueError(f"angles is {angles!r}, but must be a list of at least one number")
    return [checks.check_number("angles", angle, -360, 360) for angle in angles]


def anchor_settings(
    box_format: str,
    strides: Strides,
    sizes: Sizes,
    *,
    aspect_ratios: Sequence[float],
    offset: float,
    rounded: bool,
    ratios_first: bool,
    angles: Sequence[float] | None,
) -> dict[str, Any]:
    box_format, pyramid = BoxFormat.of(box_format, *PLANAR), Pyramid.of_strides(strides)
    return {
        "box_format": box_format,
        "strides": pyramid.as_given(),
        "sizes": pyramid.as_given(_positives("sizes", x) for x in pyramid.in_order("sizes", sizes)),
        "aspect_ratios": _positives("aspect_ratios", aspect_ratios),
        "offset": checks.check_number("offset", offset, 0, 1),
        "rounded": checks.check_flag("rounded", rounded),
        "ratios_first": checks.check_flag("ratios_first", ratios_first),
        "angles": None if angles is None else _angles(angles, box_format),
    }


def proposal_settings(
    max_proposals: int,
    box_format: str,
    *,
    max_per_level: int,
    iou_threshold: float,
    score_threshold: float | None,
    min_size: float,
    from_logits: bool,
    variance: Sequence[float] | None,
) -> dict[str, Any]:
    most = suppression.MAX_DETECTIONS
    box_format = BoxFormat.of(box_format, *PLANAR)
    columns = box_format.columns
    return {
        "max_proposals": checks.check_int("max_proposals", max_proposals, 0, most),
        "box_format": box_format,
        "max_per_level": checks.check_int("max_per_level", max_per_level, 1, suppression.NO_LIMIT),
        "iou_threshold": suppression.check_iou_threshold(iou_threshold),
        "score_threshold": suppression.check_score_threshold(score_threshold, from_logits),
        "min_size": checks.check_number("min_size", min_size, 0, math.inf),
        "from_logits": checks.check_flag("from_logits", from_logits),
        "variance": None if variance is None else box_coder.check_variance(variance, columns),
    }
