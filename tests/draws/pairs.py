"""Calls of the functions that pair two tensors of boxes, and of those for corners."""

import numpy as np

from tests.cases.overlap import MODES
from tests.draws import Call, in_type, kind_of, traits
from tests.reference import rotated
from tests.support.lazy import tf_roi


def _pairs(draw, box_format, exact):
    """Two tensors, and whether they are paired each with each."""
    rows, pairwise = (draw.count(), draw.count()), draw.chance()
    others = (draw.count(),) if pairwise else draw.one_of(rows, rows[1:], (rows[0], 1))
    first, second = (draw.boxes(box_format, x, exact) for x in (rows, others))
    return draw.spoil(first) if draw.chance(0.15) else first, second, pairwise


def box_iou(draw):
    box_format = draw.box_format()
    mode = draw.one_of(*MODES[: {"upright": 6, "rotated": 3, "volume": 4}[kind_of(box_format)]])
    boxes, others, pairwise = _pairs(draw, box_format, draw.chance())
    arrays = in_type(draw.real(), boxes=boxes, others=others)
    settings = {"box_format": box_format, "pairwise": pairwise, "mode": mode}
    own = traits(held_factor=mode == "ciou", arc_tangent=mode == "ciou")
    return Call(tf_roi.box_iou, arrays, settings, tuple(arrays), own)


def code_boxes(draw):
    box_format, decodes = draw.box_format(), draw.chance()
    # A quarter turn in radians is on one side or the other of where edges swap.
    first, anchors, pairwise = _pairs(
        draw, box_format, "rad" not in box_format and draw.chance(0.3)
    )
    if "rad" in box_format:
        anchors[..., 4] += 0.1
    if decodes and "deg" in box_format:
        first[..., 4] /= 8  # A delta is in radians. Wrapping many turns would magnify its last bit.
    variance = draw.rng.uniform(0.1, 1, first.shape[-1])
    arrays = {"deltas" if decodes else "boxes": first / 4 if decodes else first, "anchors": anchors}
    settings = {"box_format": box_format, "pairwise": pairwise}
    if draw.chance(0.3):
        arrays["variance"] = variance
    elif draw.chance():
        settings["variance"] = variance.tolist()
    if kind_of(box_format) == "rotated":
        settings |= draw.flags("anchor_frame", "swap_edges")
    elif kind_of(box_format) == "upright" and not box_format.startswith("rel_"):
        settings["pixel_offset"] = draw.one_of(0, 1)
    if decodes and draw.chance():
        settings["max_log_scale"] = 0.3
    function = tf_roi.decode_boxes if decodes else tf_roi.encode_boxes
    return Call(function, in_type(draw.real(), **arrays), settings, tuple(arrays))


def _to_corners_and_back(boxes, corners, box_format):
    return (
        tf_roi.box_corners(boxes, box_format=box_format),
        tf_roi.boxes_from_corners(corners, box_format=box_format),
    )


def corners(draw):
    box_format, rows = draw.box_format("upright", "rotated", "rotated"), (draw.count(), 7)
    boxes = draw.boxes(box_format, rows, draw.chance())
    points = rotated.corners(draw.boxes("center_xywhr_deg_ccw", rows, False)) * 5
    points += draw.rng.normal(0, draw.one_of(1, 10), points.shape)
    is_whole = draw.chance()
    points = np.round(points) if is_whole else points
    if draw.chance(0.2):
        boxes, points = draw.spoil(boxes), draw.spoil(points, 0.05)
    arrays = in_type(draw.real(), boxes=boxes, corners=points)
    own = traits(arc_tangent=kind_of(box_format) == "rotated")
    sources = ("boxes",) if is_whole else tuple(arrays)  # A tie's slope has no rule.
    return Call(_to_corners_and_back, arrays, {"box_format": box_format}, sources, own)
