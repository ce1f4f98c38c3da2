"""One bad call for each kind of bad input and each function that can get it.

`main` makes them all in a process whose memory is capped, and prints what happened.
"""

import json
import re
import resource
import time

import numpy as np
import tensorflow as tf

import tf_roi
from benchmarks.growth import memory_bytes

MAPS, BOX = np.ones((2, 4, 6, 3), np.float32), [0.0, 0, 2, 2]
INDICES = np.zeros(MAPS.shape, np.int64)
HEADROOM = 1 << 30

_REGIONS = {"features": MAPS, "boxes": [BOX] * 2, "box_indices": [0, 1], "output_size": 2}
_XYXY = {"box_format": "xyxy"}
GOOD = {
    "roi_align": _REGIONS | _XYXY,
    "multilevel_roi_align": _REGIONS | _XYXY | {"strides": [1]},
    "roi_pool": _REGIONS | _XYXY,
    "garden": {"features": MAPS, "boxes": [[BOX]] * 2, "output_size": 2},
    "encode_boxes": {"boxes": [BOX] * 2, "anchors": [BOX] * 2} | _XYXY,
    "decode_boxes": {"boxes": [BOX] * 2, "anchors": [BOX] * 2} | _XYXY,
    "max_pool_with_mask": {"features": MAPS},
    "max_unpool": {"features": MAPS, "indices": INDICES, "output_size": 8},
}
ALIGNERS = ["roi_align", "multilevel_roi_align"]
INDEXED = [*ALIGNERS, "roi_pool"]
CROPPERS = [*INDEXED, "garden"]
CODERS = ["encode_boxes", "decode_boxes"]
PYRAMID, POOL, UNPOOL = ["multilevel_roi_align"], ["max_pool_with_mask"], ["max_unpool"]

SHAPE, DATA, MEMORY = "ValueError", "InvalidArgumentError", "ResourceExhaustedError"
_WIDE = np.ones((2, 1, 1, 4096), np.float32)


def _counts(*counts):
    return {"box_indices": None, "boxes_per_image": counts}


def _non_finite(value):
    box = [0, 0, value, 1]
    return [
        (INDEXED, {"boxes": [BOX, box]}, DATA, r"boxes\[1\].*finite"),
        (["garden"], {"boxes": [[BOX], [box]]}, DATA, r"boxes\[1, 0\].*finite"),
    ]


def _not_positive(value):
    return [
        (["roi_align", "roi_pool"], {"spatial_scale": value}, SHAPE, "spatial_scale is"),
        (PYRAMID, {"strides": [value]}, SHAPE, r"strides\[0\] is"),
        (PYRAMID, {"canonical_size": value}, SHAPE, "canonical_size is"),
        (PYRAMID, {"canonical_stride": value}, SHAPE, "canonical_stride is"),
    ]


# By kind: the functions, the changes to a good call, the error, and a pattern for its message.
REFUSALS = {
    "shape": [
        (CROPPERS + POOL, {"features": MAPS[0]}, SHAPE, "rank 4"),
        (UNPOOL, {"features": MAPS[0], "indices": INDICES[0]}, SHAPE, "rank 4"),
        (CROPPERS + CODERS, {"boxes": np.ones((2, 3))}, SHAPE, r"shape \[2, 3\]"),
        (INDEXED, {"box_indices": [0]}, SHAPE, "box_indices has shape"),
        (INDEXED, _counts(2), SHAPE, "boxes_per_image has shape"),
        (INDEXED, {"boxes": [[BOX]] * 3, "box_indices": None}, SHAPE, "batch size"),
        (["garden"], {"boxes": [[BOX]] * 3}, SHAPE, "batch size"),
        ([*PYRAMID, "garden"], {"second_level": MAPS[..., :1]}, SHAPE, "3 channels"),
        (CODERS, {"anchors": [BOX] * 3}, SHAPE, r"anchors.*\[3, 4\]"),
        (CODERS, {"variance": [1.0] * 3}, SHAPE, "variance"),
        (UNPOOL, {"indices": INDICES[:1]}, SHAPE, "indices has shape"),
    ],
    "setting": [
        *(row for value in (0, -1, np.inf, np.nan) for row in _not_positive(value)),
        (CROPPERS, {"output_size": 0}, SHAPE, "output_size is 0"),
        (UNPOOL, {"output_size": -1}, SHAPE, "output_size is -1"),
        (POOL, {"pool_size": 0}, SHAPE, "pool_size is 0"),
        (POOL, {"strides": 0}, SHAPE, "strides is 0"),
        (POOL, {"padding": "full"}, SHAPE, "padding is 'full'"),
        (CODERS, {"variance": [1, 1, 0, 1]}, SHAPE, "variance"),
        (ALIGNERS, {"mode": "min"}, SHAPE, "mode is 'min'"),
        (INDEXED + CODERS, {"box_format": "ltrb"}, SHAPE, "box_format is 'ltrb'"),
        (INDEXED + POOL + UNPOOL, {"data_format": "NHWC"}, SHAPE, "data_format is 'NHWC'"),
    ],
    "index": [
        (INDEXED, {"box_indices": [0, 2]}, DATA, r"box_indices\[1\] is 2"),
        (INDEXED, {"box_indices": [-2, 0]}, DATA, r"box_indices\[0\] is -2"),
        (INDEXED, _counts(-1, 3), DATA, r"boxes_per_image\[0\] is -1"),
        (INDEXED, _counts(1, 2), DATA, "sums to 3"),
        (PYRAMID, {"levels": [0, 1]}, DATA, r"levels\[1\] is 1"),
        (UNPOOL, {"indices": INDICES + 64}, DATA, r"indices\[0, 0, 0, 0\] is 64"),
        (UNPOOL, {"indices": INDICES - 2}, DATA, "is -2"),
    ],
    "coordinate": [row for value in (np.nan, np.inf, -np.inf) for row in _non_finite(value)],
    "empty_map": [(CROPPERS, {"features": MAPS[:, :0]}, DATA, "empty map")],
    "limit": [
        (ALIGNERS, {"sampling_ratio": 1025}, SHAPE, "1025.*1024"),
        (CROPPERS, {"output_size": 4097}, SHAPE, "4097.*4096"),
    ],
    "too_large": [
        (CROPPERS, {"features": _WIDE, "output_size": 4096}, MEMORY, "4096"),
        (CROPPERS, {"features": _WIDE, "output_size": 256}, MEMORY, "256"),  # Only under the cap.
        (
            CODERS,
            dict.fromkeys(["boxes", "anchors"], np.ones((10**5, 4))) | {"pairwise": True},
            MEMORY,
            "100000",
        ),
        (POOL, {"pool_size": 30_000, "strides": 1, "padding": 29_999}, MEMORY, "3000"),
        (UNPOOL, {"output_size": 40_000}, MEMORY, "40000"),
    ],
}


def call(name, changes):
    arguments = GOOD[name] | changes
    first = arguments.pop("boxes" if name in CODERS else "features")
    levels = [first, *([arguments.pop("second_level")] if "second_level" in arguments else [])]
    if name == "garden":
        return tf_roi.compat.multilevel_crop_and_resize(
            dict(zip("23", levels, strict=False)), **arguments
        )
    if name in PYRAMID:
        first, arguments["strides"] = levels, [*arguments["strides"], 2][: len(levels)]
    return getattr(tf_roi, name)(first, **arguments)


def _fault(name, changes, error, pattern):
    """What is wrong with the refusal, if anything."""
    try:
        call(name, changes)
    except Exception as raised:
        fits = type(raised).__name__ == error and re.search(pattern, str(raised))
        return None if fits else f"{name} {list(changes)}: {raised!r}"
    return f"{name} {list(changes)} was not refused"


def _huge_box_is_right(name):
    """Nearly all of such a box is off the map, so a mean is 0, and only one bin has a maximum."""
    box = [0, 0, 1e9, 1e9]
    crops = call(name, {"boxes": [[box]] * 2 if name == "garden" else [box] * 2})
    expected = {"roi_pool": [[1, 0], [0, 0]], "garden": np.ones((2, 2))}.get(name, np.zeros((2, 2)))
    return np.allclose(np.moveaxis(crops, -1, 0), expected, atol=1e-12)


def main():
    for name in GOOD:
        call(name, {})
    tf.zeros([2]) + 1  # Starts TensorFlow's threads, whose stacks count too.
    resource.setrlimit(resource.RLIMIT_AS, (memory_bytes("VmSize") + HEADROOM,) * 2)
    faults, seconds = {kind: [] for kind in REFUSALS}, []
    for kind, rows in REFUSALS.items():
        for names, *refusal in rows:
            for name in names:
                start = time.perf_counter()
                faults[kind] += filter(None, [_fault(name, *refusal)])
                seconds.append(time.perf_counter() - start)
    faults["huge_box"] = [name for name in CROPPERS if not _huge_box_is_right(name)]
    print(json.dumps({"faults": faults, "refusals": len(seconds), "longest": max(seconds)}))
