"""Calls of suppression, merging, proposals, matching, sampling and pasting."""

import numpy as np

from tests.draws import Call, in_type, kind_of, traits
from tests.support.lazy import tf, tf_roi


def _rivals(draw, box_format, leading, exact):
    """Boxes whose IoUs are compared. In radians no right angle is exact, so none of those tie."""
    return draw.boxes(box_format, leading, exact and "rad" not in box_format)


def non_max_suppression(draw):
    box_format, sigma = draw.box_format(), draw.one_of(0, 0, 0.3)
    rows, classes = (
        (draw.count(), draw.one_of(20, 20, 7, 1, 0)),
        draw.one_of((), (), (3,), (3,), (0,)),
    )
    # Decayed scores are rounded differently in stock ops, so they must not tie.
    shape = *rows, *classes
    may_tie = not sigma and draw.chance(0.6)
    scores = draw.rng.integers(-2, 9, shape) / 8 if may_tie else draw.rng.random(shape)
    boxes = _rivals(draw, box_format, draw.one_of(rows, shape), draw.chance())
    if draw.chance(0.4):
        boxes, scores = draw.spoil(boxes, 0.02), draw.spoil(scores, 0.3)
    arrays = {"boxes": boxes, "scores": scores}
    if not classes and draw.chance():
        arrays["labels"] = draw.rng.integers(-1, 3, rows, np.int32)
    if draw.chance(0.4):
        arrays["boxes_per_image"] = draw.pad(boxes, scores)
    elif boxes.ndim == 3 and len(boxes) and draw.chance(0.2):
        arrays = {name: x[0] for name, x in arrays.items()}
    settings = {
        "max_detections": draw.one_of(6, 6, 40, 0),
        "box_format": box_format,
        "iou_threshold": draw.one_of(0.25, 0.0, 0.3),
        "score_threshold": draw.one_of(None, None, 0.25, 0.6),
        "soft_sigma": sigma,
        "iou_mode": draw.one_of("iou", "iou", "ios"),
        "index_dtype": draw.one_of("int64", "int32"),
        **draw.flags("from_logits", "best_class_only", "across_classes"),
        **{name: draw.one_of(None, None, 2, 9) for name in ("max_candidates", "max_per_class")},
    }
    arrays, own = in_type(draw.real(), **arrays), traits(held_factor=sigma)
    return Call(tf_roi.non_max_suppression, arrays, settings, ("boxes", "scores"), own)


def merge_flat(**arguments):
    found, groups = tf_roi.merge_boxes(**arguments)
    return *found, groups


def merge_boxes(draw):
    box_format, rows = draw.box_format(), (draw.count(), draw.one_of(20, 20, 7, 1, 0))
    scores = draw.rng.integers(-2, 9, rows) / 8 if draw.chance() else draw.rng.random(rows)
    boxes = _rivals(draw, box_format, rows, draw.chance())
    if draw.chance(0.4):
        boxes, scores = draw.spoil(boxes, 0.02), draw.spoil(scores, 0.3)
    arrays = {"boxes": boxes, "scores": scores}
    if draw.chance():
        arrays["labels"] = draw.rng.integers(-1, 3, rows, np.int32)
    if draw.chance(0.4):
        arrays["boxes_per_image"] = draw.pad(boxes, scores)
    elif len(boxes) and draw.chance(0.3):
        arrays = {name: x[0] for name, x in arrays.items()}
    is_rotated = kind_of(box_format) == "rotated"
    settings = {
        "max_detections": draw.one_of(3, 6, 40, 0),
        "box_format": box_format,
        "mode": draw.one_of("ios", "iou"),
        "threshold": draw.one_of(0.25, 0.0, 0.3),
        "merge": "best" if is_rotated else draw.one_of("union", "union", "mean", "mean", "best"),
        "score_threshold": draw.one_of(None, None, 0.25),
        "across_classes": draw.chance(),
        "index_dtype": draw.one_of("int64", "int32"),
    }
    return Call(merge_flat, in_type(draw.real(), **arrays), settings)


def _propose(deltas, scores, image_size, shapes, **settings):
    """On two levels, of which the second has the first row of the maps."""
    is_first = settings["data_format"] == "channels_first"
    deltas, scores = ({4: x, 16: x[:, :, :1] if is_first else x[:, :1]} for x in (deltas, scores))
    anchors = tf_roi.layers.AnchorGenerator(
        strides={4: 4, 16: 16},
        sizes={4: 6, 16: 11},
        box_format=settings["box_format"],
        data_format=settings["data_format"],
        **shapes,
    ).call({key: tf.convert_to_tensor(x) for key, x in deltas.items()})
    return tf_roi.propose_boxes(anchors, deltas, scores, image_size, **settings)


def propose_boxes(draw):
    box_format, layout = draw.box_format("upright", "upright", "rotated"), draw.layout()
    is_rotated, grid = kind_of(box_format) == "rotated", (draw.count(), *draw.sides())
    shapes = {"aspect_ratios": [0.5, 3], "offset": draw.one_of(0, 0.5)}
    shapes |= draw.flags("rounded", "ratios_first") | {"angles": [0.3] if is_rotated else None}
    deltas = draw.rng.normal(0, 0.3, (*grid, 2 * (4 + is_rotated)))
    scores = draw.rng.integers(-2, 9, (*grid, 2)) / 8
    if draw.chance(0.3):
        deltas, scores = draw.spoil(deltas, 0.02), draw.spoil(scores, 0.3)
    if layout == "channels_first":
        deltas, scores = (np.moveaxis(x, 3, 1).copy() for x in (deltas, scores))
    sizes = draw.rng.uniform(5, 30, draw.one_of((2,), (grid[0], 2)))
    settings = {
        "shapes": shapes,
        "max_proposals": draw.one_of(5, 30),
        "box_format": box_format,
        "max_per_level": draw.one_of(3, 1000),
        "iou_threshold": draw.one_of(0.1, 0.7),
        "score_threshold": draw.one_of(None, 0.6),
        "min_size": draw.one_of(1e-3, 2),
        "from_logits": draw.chance(),
        "data_format": layout,
    }
    arrays = in_type(draw.real(), deltas=deltas, scores=scores, image_size=sizes)
    return Call(_propose, arrays, settings)


def match_boxes(draw):
    box_format, images, exact = draw.box_format(), draw.count(), draw.chance()
    rows = (images, draw.one_of(30, 30, 30, 1, 0))[draw.chance() :], (images, draw.count())
    anchors, boxes = (_rivals(draw, box_format, x, exact) for x in rows)
    arrays = {"anchors": anchors, "boxes": draw.spoil(boxes) if draw.chance(0.05) else boxes}
    if draw.chance():
        arrays["boxes_per_image"] = draw.pad(arrays["boxes"])
    if anchors.ndim == 3 and draw.chance():
        arrays["anchors_per_image"] = draw.pad(anchors)
    settings = {
        "box_format": box_format,
        "thresholds": draw.one_of((0.25, 0.5), 0.3, 0),
        "keep_best": draw.chance(),
        "index_dtype": draw.one_of("int64", "int32"),
    }
    return Call(tf_roi.match_boxes, in_type(draw.real(), **arrays), settings)


def sample_matches(draw):
    states = draw.rng.integers(-2, 3, (draw.count(), draw.one_of(40, 40, 3, 0)))
    arrays = {"states": states, "seed": draw.rng.integers(-(2**62), 2**62, 2)}
    settings = {"count": draw.one_of(6, 6, 50, 1), "max_object_share": draw.one_of(0.5, 0, 1)}
    return Call(tf_roi.sample_matches, arrays, settings, traits={"wide_integers"})


def paste_masks(draw):
    box_format, size = draw.box_format("upright"), (draw.one_of(1, 6, 9), 11)
    rows, threshold = (draw.count(), draw.count())[draw.chance() :], draw.one_of(0.3, 0, None, None)
    arrays = {
        "masks": draw.rng.random((*rows, *draw.sides())),
        "boxes": draw.boxes(box_format, rows, False, size),
    }
    if len(rows) == 2 and draw.chance():
        arrays["boxes_per_image"] = draw.pad(*arrays.values())
    elif threshold is None and draw.chance(0.1):
        arrays["boxes"] = draw.spoil(arrays["boxes"])
    settings = {"image_size": size, "threshold": threshold, "box_format": box_format}
    sources = ("masks",) if threshold is None else ()
    return Call(tf_roi.paste_masks, in_type(draw.real(), **arrays), settings, sources)
