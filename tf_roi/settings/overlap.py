"""The settings of box_iou."""

from typing import Any

from . import checks


def overlap_attributes(box_format: str, pairwise: bool, mode: str) -> dict[str, Any]:
    return {
        "box_format": checks.check_box_format(box_format),
        "pairwise": checks.check_flag("pairwise", pairwise),
        "mode": checks.check_choice("mode", mode, ("iou", "ioa", "giou", "diou", "ciou")),
    }
