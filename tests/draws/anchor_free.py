"""Calls of the functions for heads without anchors."""

import numpy as np

from tests.draws import Call, in_type, kind_of, traits
from tests.support.lazy import tf, tf_roi


def _around_points(distances, boxes, box_format, sizes, offset):
    """Boxes at a pyramid's points, their distances back, and their overlap with other boxes."""
    points, strides = tf_roi.make_points(sizes, strides=[2, 5], offset=offset)
    own = {"box_format": box_format}
    return (
        points * strides,
        tf_roi.decode_distances(distances, points, **own),
        tf_roi.encode_distances(boxes, points, **own),
        tf_roi.box_iou(boxes, tf.gather(boxes, [0, 1], axis=1), mode="probiou", **own),
    )


def distances(draw):
    box_format, sizes = draw.box_format("upright", "rotated"), [draw.sides(), (1, 2)]
    rows = draw.count(), np.prod(sizes, 1).sum()
    boxes = draw.boxes(box_format, rows, draw.chance())
    arrays = {
        "distances": draw.rng.uniform(-1, 5, boxes.shape),
        "boxes": draw.spoil(boxes, draw.one_of(0, 0, 0, 0.05)),
    }
    settings = {"box_format": box_format, "sizes": sizes, "offset": draw.one_of(0.5, 0, 0.25)}
    return Call(_around_points, in_type(draw.real(), **arrays), settings, tuple(arrays))


def match_points(draw):
    """Some boxes are repeated, and so tie for their points."""
    box_format, classes = draw.box_format("upright", "rotated"), 3
    images, count, length = draw.count(), draw.count(), draw.one_of(0, 5, 30, 30, 150, 150)
    boxes = draw.boxes(box_format, (images, count), False)
    boxes[:, 3:] = boxes[:, :1]
    labels = draw.rng.integers(-1, classes, (images, count))
    boxes[labels < 0] = draw.spoil(boxes[labels < 0], 0.7)
    odd_share, from_logits = draw.one_of(0, 0, 0.05), draw.chance()
    arrays = {
        "points": draw.rng.uniform(0, 8, (length, 2)) / (8 if "rel" in box_format else 1),
        "scores": draw.rng.uniform(-3 * from_logits, 1, (images, length, classes)),
        "predicted": draw.boxes(box_format, (images, length), False),
    }
    arrays = {name: draw.spoil(x, odd_share) for name, x in arrays.items()}
    is_upright = kind_of(box_format) == "upright"
    settings = {
        "box_format": box_format,
        "top_k": draw.one_of(1, 3, 10),
        "alpha": draw.one_of(0.5, 1),
        "beta": draw.one_of(1, 2, 2.5),
        "iou_mode": draw.one_of(None, None, "iou"),
        "from_logits": from_logits,
        "index_dtype": draw.one_of("int64", "int32"),
    }
    arrays = in_type(draw.real(), **arrays, boxes=boxes, labels=labels)
    own = traits(arc_tangent=is_upright and not settings["iou_mode"])
    return Call(tf_roi.match_points, arrays, settings, (), own)
