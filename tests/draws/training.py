"""Calls at a detector's sizes or far above, with bounds on their memory."""

from typing import NamedTuple

import numpy as np

from harness.boxes import pyramid_anchors, random_boxes
from tests.draws import Call, Draw, detection, in_type
from tests.support.lazy import tf_roi

_KINDS = ["xyxy", "center_xywhr_deg_ccw", "xyzxyz"]


class Bounded(NamedTuple):
    """What each pass may take beyond its results, as a share of the call's inputs and results."""

    call: Call
    forward: float = 0.1
    backward: float = 0.1


def _values(*shape, dtype="float32"):
    return np.random.default_rng(0).random(shape, np.float32).astype(dtype)


def _boxes(box_format, *leading, scale=12):
    boxes = Draw(len(leading)).boxes(box_format, leading, exact=False)
    return np.float32(boxes * scale)


def _crop(function, features, box_format="xyxy", sources=("features", "boxes"), **settings):
    scale = min(features.shape[1:-1]) / 8
    arrays = {"features": features, "boxes": _boxes(box_format, len(features), 256, scale=scale)}
    return Call(function, arrays, {"output_size": 7, "box_format": box_format} | settings, sources)


def roi_align():
    maps = _values(2, 100, 168, 128)
    yield Bounded(_crop(tf_roi.roi_align, maps))
    yield Bounded(_crop(tf_roi.roi_align, _values(1, 50, 84, 1024), output_size=14))
    yield Bounded(_crop(tf_roi.roi_align, maps, mode="max", sampling_ratio=2), backward=1)
    yield Bounded(_crop(tf_roi.roi_align, maps, _KINDS[1], sampling_ratio=2))
    volume = _values(1, 32, 64, 64, 16)
    yield Bounded(_crop(tf_roi.roi_align, volume, _KINDS[2], sampling_ratio=50))
    yield Bounded(_crop(tf_roi.roi_align, _values(2, 50, 84, 980), position_sensitive=True))


def roi_align_of_bytes():
    """The boxes' gradient reads a float copy."""
    photos = _values(2, 800, 1344, 3, dtype="uint8")
    call = _crop(tf_roi.roi_align, photos, sources=("boxes",), output_size=28, sampling_ratio=2)
    yield Bounded(call, backward=3)


def roi_pool():
    """Training keeps the argmax."""
    yield Bounded(_crop(tf_roi.roi_pool, _values(2, 50, 84, 256), sources=("features",)), forward=2)


def max_pool_with_mask():
    maps = _values(2, 180, 240, 64)
    yield Bounded(Call(tf_roi.max_pool_with_mask, {"inputs": maps}, {}, ("inputs",)))


def max_unpool():
    values, indices = tf_roi.max_pool_with_mask(_values(2, 180, 240, 64))
    arrays = {"values": values.numpy(), "indices": indices.numpy()}
    yield Bounded(Call(tf_roi.max_unpool, arrays, {"output_size": (180, 240)}, ("values",)))


def box_iou():
    for box_format in _KINDS:
        for rows, pairwise in [((1000, 2000), True), ((200_000, 200_000), False)]:
            arrays = {
                "boxes": _boxes(box_format, rows[0]),
                "others": _boxes(box_format, rows[1]) + 1,
            }
            settings = {"box_format": box_format, "pairwise": pairwise}
            yield Bounded(Call(tf_roi.box_iou, arrays, settings, tuple(arrays)))


def code_boxes():
    """Its gradient is in stock ops."""
    for box_format in _KINDS:
        anchors = _boxes(box_format, 76_725)
        for function, name in [(tf_roi.encode_boxes, "boxes"), (tf_roi.decode_boxes, "deltas")]:
            arrays = {name: _values(2, *anchors.shape), "anchors": anchors}
            call = Call(function, arrays, {"box_format": box_format}, tuple(arrays))
            yield Bounded(call, backward=8)


def match_boxes():
    """A matrix of all IoUs would take 100 GB."""
    size = 800, 13_440
    boxes = random_boxes(np.random.default_rng(0), 10_000, size, (12, 80))
    arrays = {"anchors": pyramid_anchors(size), "boxes": boxes[None]}
    settings = {"box_format": "xyxy", "thresholds": (0.3, 0.7)}
    yield Bounded(Call(tf_roi.match_boxes, arrays, settings), forward=0.2)
    # One number for each of these pairs of a box and a point would take 1.3 GB.
    points = tf_roi.make_points([(80, 80), (40, 40), (20, 20)], strides=[8, 16, 32]).points.numpy()
    arrays = {
        "points": points,
        "scores": _values(4, len(points), 80),
        "predicted": np.tile(points, 2) + _values(4, len(points), 4) * np.float32([-9, -9, 9, 9]),
        "boxes": random_boxes(np.random.default_rng(0), 40_000, (640, 640), (10, 40)).reshape(
            4, -1, 4
        ),
        "labels": np.arange(40_000).reshape(4, -1) % 80,
    }
    yield Bounded(Call(tf_roi.match_points, arrays, {"box_format": "xyxy"}), forward=2)
    arrays = {"distances": _values(64, len(points), 4), "points": points}
    call = Call(tf_roi.decode_distances, arrays, {"box_format": "xyxy"}, ("distances",))
    yield Bounded(call, forward=1.5, backward=1.5)


def assignment():
    """A thread copies one problem at a time. The costs of queries are stock ops."""
    yield Bounded(Call(tf_roi.linear_assignment, {"costs": _values(112, 900, 100)}, {}))
    yield Bounded(Call(tf_roi.linear_assignment, {"costs": _values(2000, 2000)}, {}), forward=1.2)
    arrays = {
        "logits": _values(7, 8, 900, 80),
        "predicted": _boxes("xyxy", 7, 8, 900),
        "boxes": _boxes("xyxy", 8, 40),
        "labels": np.tile(np.arange(40), (8, 1)),
    }
    yield Bounded(Call(tf_roi.match_queries, arrays, {"box_format": "xyxy"}), forward=5)


def non_max_suppression():
    arrays = in_type("float32", boxes=_boxes("xyxy", 1, 76_725), scores=_values(1, 76_725, 80))
    for sigma in (0, 0.5):
        settings = {"max_detections": 100, "box_format": "xyxy", "max_candidates": 1000}
        settings["soft_sigma"] = sigma
        yield Bounded(Call(tf_roi.non_max_suppression, arrays, settings, tuple(arrays)))
    corners = np.stack(np.divmod(np.arange(1_000_000, dtype=np.float32), 1000), 1)
    apart = {"boxes": np.hstack([corners, corners + 1]), "scores": _values(len(corners))}
    settings = {"max_detections": 20_000, "box_format": "xyxy"}
    yield Bounded(Call(tf_roi.non_max_suppression, apart, settings), forward=1.5)


def merge_boxes():
    arrays = {"boxes": _boxes("xyxy", 500_000), "scores": _values(500_000)}
    settings = {"max_detections": 1000, "box_format": "xyxy", "merge": "mean"}
    yield Bounded(Call(detection.merge_flat, arrays, settings), forward=1)


def paste_masks():
    arrays = {"masks": _values(10, 28, 28), "boxes": _boxes("xyxy", 10, scale=80)}
    settings = {"image_size": (800, 1344), "box_format": "xyxy"}
    yield Bounded(Call(tf_roi.paste_masks, arrays, settings | {"threshold": None}, ("masks",)))
    yield Bounded(Call(tf_roi.paste_masks, arrays, settings | {"image_size": (2400, 4480)}))


def sampling():
    """A thread copies or adds up one head at a time. A convolution stores its windows."""
    arrays = {"features": _values(4, 96, 160, 128), "grid": _values(4, 96, 160, 2)}
    yield Bounded(Call(tf_roi.grid_sample, arrays, {}, tuple(arrays)))
    sizes, rows = [(100, 168), (50, 84), (25, 42), (13, 21)], (2, 22_323, 8, 4, 4)
    arrays = {"values": _values(*rows[:3], 32), "points": _values(*rows, 2)}
    arrays["weights"] = _values(*rows)
    call = Call(tf_roi.deformable_attention, arrays, {"map_sizes": sizes}, tuple(arrays))
    yield Bounded(call, forward=0.3, backward=0.3)
    arrays = {"inputs": _values(1, 50, 84, 128), "offsets": _values(1, 50, 84, 18)}
    arrays["kernel"] = _values(3, 3, 128, 128)
    call = Call(tf_roi.deform_conv2d, arrays, {"padding": "same"}, tuple(arrays))
    yield Bounded(call, forward=6, backward=6)
