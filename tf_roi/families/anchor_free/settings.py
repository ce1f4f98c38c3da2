"""The settings of making points, and of matching them."""

from typing import Any

from ...core import checks
from ...core.box_format import PLANAR, BoxFormat
from ...core.pyramid import Pyramid, Strides
from ..overlap.settings import MODES

MAX_TOP_K = 1024
_LARGEST_EXPONENT = 100


def point_settings(strides: Strides, offset: float) -> dict[str, Any]:
    return {
        "strides": Pyramid.of_strides(strides).as_given(),
        "offset": checks.check_number("offset", offset, 0, 1),
    }


def matching_settings(
    *,
    box_format: str,
    top_k: int,
    alpha: float,
    beta: float,
    iou_mode: str | None,
    from_logits: bool,
    index_dtype: Any,
) -> dict[str, Any]:
    box_format = BoxFormat.of(box_format, *PLANAR)
    if iou_mode is None:
        iou_mode = "probiou" if box_format.is_rotated else "ciou"
    return {
        "box_format": box_format,
        "top_k": checks.check_int("top_k", top_k, 1, MAX_TOP_K),
        "alpha": checks.check_number("alpha", alpha, 0, _LARGEST_EXPONENT),
        "beta": checks.check_number("beta", beta, 0, _LARGEST_EXPONENT),
        "iou_mode": box_format.check_mode(iou_mode, MODES, "iou_mode"),
        "from_logits": checks.check_flag("from_logits", from_logits),
        "index_dtype": checks.check_index_dtype(index_dtype),
    }
