"""The settings of box_iou."""

from typing import Any

from ...core import checks

_MODES = ("iou", "ioa", "giou", "diou", "ciou")


def overlap_attributes(box_format: str, pairwise: bool, mode: str) -> dict[str, Any]:
    box_format = checks.check_box_format(box_format)
    return {
        "box_format": box_format,
        "pairwise": checks.check_flag("pairwise", pairwise),
        "mode": checks.check_mode(mode, box_format, _MODES, _MODES[:2], _MODES[:3]),
    }
