"""Calls of linear_assignment and match_queries."""

import numpy as np

from tests.cases.assignment import COST_KINDS, draw_costs
from tests.draws import Call, in_type, kind_of
from tests.support.lazy import tf_roi

_IOU_MODES = {
    "upright": ("giou", "ciou", "iou", "diou", "ioa"),
    "rotated": ("iou", "probiou"),
    "volume": ("giou", "iou"),
}


def _leading(draw):
    return draw.one_of((), (draw.count(),), (draw.count(),), (2, draw.count()))


def linear_assignment(draw):
    leading, sides = _leading(draw), [draw.one_of(0, 1, 4, 7, 7, 7, 12, 12) for _ in range(2)]
    arrays = {"costs": draw_costs(draw.rng, draw.one_of(*COST_KINDS), (*leading, *sides))}
    for name, side in zip(("row_counts", "column_counts"), sides, strict=True):
        if draw.chance(0.4):
            arrays[name] = np.asarray(draw.rng.integers(0, side + 1, leading[draw.chance(0.2) :]))
    settings = {
        "maximize": draw.chance(0.3),
        "max_cost": draw.one_of(None, None, None, 0.25, 0.3, 0),
        "index_dtype": draw.one_of("int64", "int32"),
    }
    return Call(tf_roi.linear_assignment, in_type(draw.real(), **arrays), settings)


def match_queries(draw):
    """With L1 alone, two ways to pair two boxes often tie, and the last bit would decide. So the
    classes of an image's boxes all differ."""
    box_format, groups, classes = draw.box_format(), draw.one_of(1, 1, 2, 3), 6
    images, count = draw.count(), draw.count()
    rows = (*_leading(draw), images, groups * draw.one_of(0, 1, 4, 9, 9, 9))
    labels = draw.rng.random((images, classes)).argsort(1)[:, :count]
    arrays = {
        "logits": draw.rng.normal(-1, 3, (*rows, classes)),
        "predicted": draw.spoil(draw.boxes(box_format, rows, False), draw.one_of(0, 0, 0.05)),
        "boxes": draw.boxes(box_format, (images, count), False),
        "labels": np.where(draw.rng.random(labels.shape) < 0.3, -1, labels),
    }
    is_padding = arrays["labels"] < 0
    arrays["boxes"][is_padding] = draw.spoil(arrays["boxes"][is_padding], 0.7)
    settings = {
        "box_format": box_format,
        "class_cost": draw.one_of("focal", "softmax"),
        "iou_mode": draw.one_of(*_IOU_MODES[kind_of(box_format)]),
        "l1_weight": draw.one_of(0.3, 0.01, 0),
        "gamma": draw.one_of(2, 1.5, 0),
        "groups": groups,
        "index_dtype": draw.one_of("int64", "int32"),
    }
    return Call(tf_roi.match_queries, in_type(draw.real(), **arrays), settings)
