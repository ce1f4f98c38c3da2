"""The settings of box_iou."""

from typing import Any

from ...core import checks
from ...core.box_format import BoxFormat, Kind

MODES = {
    Kind.UPRIGHT: ("iou", "ioa", "ios", "giou", "diou", "ciou", "probiou"),
    Kind.ROTATED: ("iou", "ioa", "ios", "probiou"),
    Kind.VOLUME: ("iou", "ioa", "ios", "giou"),
}


def overlap_attributes(box_format: str, pairwise: bool, mode: str) -> dict[str, Any]:
    box_format = BoxFormat.of(box_format)
    return {
        "box_format": box_format,
        "pairwise": checks.check_flag("pairwise", pairwise),
        "mode": box_format.check_mode(mode, MODES),
    }
