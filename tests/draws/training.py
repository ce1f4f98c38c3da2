"""Calls at a detector's sizes, whose backward passes have a bound on their memory."""

import numpy as np

from tests.draws import Call, Draw, in_type
from tests.support.lazy import tf_roi

_KINDS = ["xyxy", "center_xywhr_deg_ccw", "xyzxyz"]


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
    yield _crop(tf_roi.roi_align, maps)
    yield _crop(tf_roi.roi_align, maps, mode="max", sampling_ratio=2)
    yield _crop(tf_roi.roi_align, maps, _KINDS[1], sampling_ratio=2)
    yield _crop(tf_roi.roi_align, _values(1, 32, 64, 64, 16), _KINDS[2], sampling_ratio=50)
    yield _crop(tf_roi.roi_align, _values(2, 50, 84, 490), position_sensitive=True)


def roi_align_of_bytes():
    photos = _values(2, 800, 1344, 3, dtype="uint8")
    yield _crop(tf_roi.roi_align, photos, sources=("boxes",), output_size=28, sampling_ratio=2)


def roi_pool():
    yield _crop(tf_roi.roi_pool, _values(2, 50, 84, 256), sources=("features",))


def max_pool_with_mask():
    yield Call(tf_roi.max_pool_with_mask, {"inputs": _values(2, 180, 240, 64)}, {}, ("inputs",))


def max_unpool():
    values, indices = tf_roi.max_pool_with_mask(_values(2, 180, 240, 64))
    arrays = {"values": values.numpy(), "indices": indices.numpy()}
    yield Call(tf_roi.max_unpool, arrays, {"output_size": (180, 240)}, ("values",))


def box_iou():
    for box_format in _KINDS:
        for rows, pairwise in [((1000, 2000), True), ((200_000, 200_000), False)]:
            arrays = {
                "boxes": _boxes(box_format, rows[0]),
                "others": _boxes(box_format, rows[1]) + 1,
            }
            settings = {"box_format": box_format, "pairwise": pairwise}
            yield Call(tf_roi.box_iou, arrays, settings, tuple(arrays))


def code_boxes():
    for box_format in _KINDS:
        anchors = _boxes(box_format, 76_725)
        for function, name in [(tf_roi.encode_boxes, "boxes"), (tf_roi.decode_boxes, "deltas")]:
            arrays = {name: _values(2, *anchors.shape), "anchors": anchors}
            yield Call(function, arrays, {"box_format": box_format}, tuple(arrays))


def non_max_suppression():
    arrays = in_type("float32", boxes=_boxes("xyxy", 1, 76_725), scores=_values(1, 76_725, 80))
    for sigma in (0, 0.5):
        settings = {"max_detections": 100, "box_format": "xyxy", "max_candidates": 1000}
        yield Call(
            tf_roi.non_max_suppression, arrays, settings | {"soft_sigma": sigma}, tuple(arrays)
        )


def paste_masks():
    arrays = {"masks": _values(10, 28, 28), "boxes": _boxes("xyxy", 10, scale=80)}
    settings = {"image_size": (800, 1344), "threshold": None, "box_format": "xyxy"}
    yield Call(tf_roi.paste_masks, arrays, settings, ("masks",))
