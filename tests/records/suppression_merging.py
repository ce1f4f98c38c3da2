"""Merging, which runs on suppression's kernels."""

import dataclasses

import numpy as np

from harness.raw_ops.suppression import raw_merge
from tests.cases import merging
from tests.draws import detection, training
from tests.records._record import DATA, ROTATED, SHAPE, XYXY, Record, checks_of, refusals
from tests.support.lazy import keras, tf, tf_roi


def _run(case, device):
    boxes, scores, integers = case.arguments(device.upload)
    op = raw_merge(boxes, scores, **integers, **case.all_settings)
    op()
    return [array.download() for array in op.outputs]


def _bad_count_gives_no_groups(device):
    case = merging.crowd(2, 9, "union", span=4)
    case.plain = dataclasses.replace(case.plain, counts=np.array([10, 9]))
    _, scores, _, _, _, groups = _run(case, device)
    assert np.isnan(scores).all(1).tolist() == (groups == -1).all(1).tolist() == [True, False]


def _backend_checks():
    found = checks_of(lambda case, device: case.check(*_run(case, device)), merging.cases())
    return found | {"bad_count": _bad_count_gives_no_groups}


def _probes():
    boxes = np.ones((2, 3, 4), "f")
    good = {"boxes": boxes, "scores": boxes[..., 0], "max_detections": 2} | XYXY
    rows = [
        ("shape", {"scores": boxes}, SHAPE, "one score in each row.*as labels"),
        ("shape", {"labels": [0, 1]}, SHAPE, r"labels has shape \[2\]"),
        ("shape", {"threshold": tf.ones(2)}, SHAPE, "^threshold.*must be a scalar"),
        ("setting", {"threshold": 1.5}, SHAPE, "^threshold is 1.5"),
        ("setting", {"mode": "ioa"}, SHAPE, "^mode is 'ioa'"),
        ("setting", {"merge": "first"}, SHAPE, "merge is 'first'.*union, mean, best"),
        ("setting", ROTATED, SHAPE, "merge is 'union'.*one of best"),
        ("limit", {"max_detections": 2**20 + 1}, SHAPE, "max_detections.*1048576"),
        ("index", {"boxes_per_image": [1, 4]}, DATA, r"boxes_per_image\[1\] is 4"),
        ("coordinate", {"threshold": tf.constant(-1.0)}, DATA, " threshold is -1"),
    ]
    return refusals("merge_boxes", tf_roi.merge_boxes, good, rows)


def _weighted(maps, merged):
    found, groups = merged
    weights = found.boxes[:, :1, :1] / 8 + keras.ops.cast(groups, found.boxes.dtype)[:, :, None]
    return maps[:, None, :2, :2] * weights[..., None, None] / 8


def _program(maps, boxes):
    return _weighted(maps, tf_roi.merge_boxes(boxes, boxes[:, :, 2], 4, threshold=0.1, **XYXY))


def _model(maps, boxes):
    layer = tf_roi.layers.BoxMerger(4, mode="iou", threshold=0.1, merge="mean", **XYXY)
    return _weighted(maps, layer(boxes, boxes[:, :, 2]))


def _exports():
    def use(merge):
        layer = tf_roi.layers.BoxMerger(4, threshold=0.1, merge=merge, **XYXY)
        return lambda maps, boxes: layer(boxes, maps[:, :1, 0, 0] + boxes[:, :, 2]), set()

    return {merge: use(merge) for merge in ("union", "mean")}


RECORDS = [
    Record(
        name="merging",
        families=["suppression"],
        ops=["MergeBoxes"],
        cases=merging.cases,
        kernel_edges=["no_images", "no_boxes", "no_detections"],
        stock_edges=["no_images", "no_boxes", "no_detections", "volume_2"],
        large_cases=lambda: [merging.crowd(4, 9000, "mean", 300, max_detections=2000)],
        backend_checks=_backend_checks,
        probes=_probes,
        program=_program,
        model=_model,
        exports=_exports,
        draws={"boxes": detection.merge_boxes},
        memory=training.merge_boxes,
    )
]
