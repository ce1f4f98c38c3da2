"""Suppression, and what is made of it: proposals and TensorFlow's combined form."""

import dataclasses

import numpy as np

from harness.raw_ops.suppression import raw_op
from tests.cases import suppression
from tests.draws import detection, training
from tests.records._record import (
    DATA,
    ROTATED,
    SHAPE,
    XYXY,
    Record,
    as_rotated,
    checks_of,
    refusals,
)
from tests.support.lazy import keras, tf, tf_roi


def _large_cases():
    return [
        suppression.crowd(1, 30_000, 80, 600, max_detections=300),
        suppression.crowd(5, 9000, 20, 300, max_detections=3000, best_class_only=True),
    ]


def _run(case, device, **changes):
    boxes, scores, integers = case.arguments(device.upload)
    op = raw_op(boxes, scores, **integers, **case.all_settings | changes)
    op()
    return [array.download() for array in op.outputs]


def _bad_input_gives_nan(device):
    case = suppression.crowd(2, 9, 2, max_detections=3)
    for spoilt, changes, is_bad in [
        (dataclasses.replace(case, counts=np.array([10, 9])), {}, [True, False]),
        (case, {"iou_threshold": 1.5}, [True, True]),
        (case, {"score_threshold": np.nan}, [True, True]),
    ]:
        _, scores, _, _, counts = _run(spoilt, device, **changes)
        assert np.isnan(scores).all(1).tolist() == (counts == 0).tolist() == is_bad


def _backend_checks():
    cases = suppression.cases() | suppression.cuda_cases()
    found = checks_of(lambda case, device: case.check(*_run(case, device)), cases)
    return found | {"bad_input": _bad_input_gives_nan}


def _suppression_probes():
    boxes, one_image = np.ones((2, 3, 4), "f"), {"boxes": np.ones((3, 4)), "scores": np.ones(3)}
    good = {"boxes": boxes, "scores": boxes[..., 0], "max_detections": 2} | XYXY
    rows = [
        ("shape", {"boxes": boxes[..., :3]}, SHAPE, r"boxes has shape \[2, 3, 3\]"),
        ("shape", {"scores": np.ones((2, 4))}, SHAPE, r"scores has shape \[2, 4\]"),
        ("shape", {"boxes": np.ones((2, 3, 5, 4)), "scores": boxes}, SHAPE, r"\[2, 3, 5\]"),
        ("shape", {"labels": [0, 1]}, SHAPE, r"labels has shape \[2\]"),
        ("shape", {"labels": [0, 1, 2], "scores": boxes}, SHAPE, "labels must not be given"),
        ("shape", {"boxes_per_image": [1]}, SHAPE, "boxes_per_image has shape"),
        ("shape", one_image | {"boxes_per_image": [1]}, SHAPE, "are one image's"),
        ("shape", {"iou_threshold": tf.ones(2)}, SHAPE, "iou_threshold.*must be a scalar"),
        ("setting", {"iou_threshold": 1.5}, SHAPE, "iou_threshold is 1.5.*0 to 1"),
        ("setting", {"score_threshold": np.nan}, SHAPE, "score_threshold is nan"),
        ("setting", {"score_threshold": -2, "from_logits": True}, SHAPE, "score_threshold is -2"),
        ("setting", {"soft_sigma": -1}, SHAPE, "soft_sigma is -1"),
        ("setting", {"iou_mode": "giou"}, SHAPE, "iou_mode is 'giou'.*iou, ios"),
        ("setting", {"max_per_class": -1}, SHAPE, "max_per_class is -1"),
        ("setting", {"labels": np.arange(3), "index_dtype": "int32"}, SHAPE, "labels is int64"),
        ("limit", {"max_detections": 2**20 + 1}, SHAPE, "max_detections.*1048576"),
        ("index", {"boxes_per_image": [1, 4]}, DATA, r"boxes_per_image\[1\] is 4"),
        ("coordinate", {"iou_threshold": tf.constant(-1.0)}, DATA, "iou_threshold is -1"),
    ]
    return refusals("non_max_suppression", tf_roi.non_max_suppression, good, rows)


def _probes():
    yield from _suppression_probes()
    good = {"map_sizes": [(2, 3)], "strides": [8], "sizes": [32]} | XYXY
    rows = [
        ("shape", {"map_sizes": [(2, 3)] * 2}, SHAPE, "map_sizes has 2 levels"),
        ("setting", {"sizes": [[8, 0]]}, SHAPE, "sizes is 0"),
        ("setting", {"angles": [30]}, SHAPE, "angles.*rotated box_format"),
        ("setting", {"aspect_ratios": []}, SHAPE, "aspect_ratios is empty"),
        ("limit", {"map_sizes": [(2, 2**16 + 1)]}, SHAPE, "map_sizes.*65536"),
    ]
    yield from refusals("make_anchors", tf_roi.make_anchors, good, rows)
    good = {
        "anchors": [np.ones((6, 4))],
        "deltas": [np.ones((2, 6, 4))],
        "scores": [np.ones((2, 6))],
    }
    good |= {"image_size": (8, 8), "max_proposals": 3} | XYXY
    rows = [
        ("shape", {"deltas": [np.ones((2, 5, 4))]}, SHAPE, r"deltas\[0\] has shape.*6 anchors"),
        ("shape", {"scores": good["scores"] * 2}, SHAPE, "scores has 2 levels.*anchors has 1"),
        ("shape", {"image_size": np.ones((3, 2))}, SHAPE, "image_size has shape"),
        ("setting", {"min_size": -1}, SHAPE, "min_size is -1"),
    ]
    yield from refusals("propose_boxes", tf_roi.propose_boxes, good, rows)


def _scores(maps, boxes):
    """[B, N, 4]"""
    return maps[:, :1, 0] * boxes[:, :, :1] / 8


def _program(maps, boxes):
    found = tf_roi.non_max_suppression(boxes, _scores(maps, boxes), 4, iou_threshold=0.1, **XYXY)
    return (found.scores + found.boxes[:, :, 0] / 8)[:, None, None, None]


def _proposals(maps, boxes):
    levels = [maps, maps[:, ::2, ::2]]
    generator = tf_roi.layers.AnchorGenerator(
        strides=[1, 2], sizes=[3, 5], aspect_ratios=[2], **XYXY
    )
    proposer = tf_roi.layers.BoxProposer(5, max_per_level=9, from_logits=True, min_size=1, **XYXY)
    return proposer(generator(levels), levels, [x[..., 0] for x in levels], like=maps)


def _model(maps, boxes):
    found = tf_roi.layers.NonMaxSuppression(4, **XYXY)(boxes, _scores(maps, boxes))
    return (found.scores + _proposals(maps, boxes).scores[:, :4] / 8)[:, None, None, None]


def _exports():
    def use(**settings):
        layer = tf_roi.layers.NonMaxSuppression(6, **settings, **XYXY)
        return lambda maps, boxes: tuple(layer(boxes, _scores(maps, boxes)))

    def rotated(maps, boxes):
        generator = tf_roi.layers.AnchorGenerator(
            strides=[1], sizes=[3], aspect_ratios=[2], angles=[30], **ROTATED
        )
        deltas = keras.ops.concatenate([maps, maps[..., :1]], -1) / 4
        proposer = tf_roi.layers.BoxProposer(5, max_per_level=9, iou_threshold=0.05, **ROTATED)
        found = proposer(generator([maps]), [deltas], [maps[..., 0]], like=maps)
        matcher = tf_roi.layers.BoxMatcher(thresholds=0.1, **ROTATED)
        return [found.boxes / 100, found.indices, *matcher(found.boxes, as_rotated(boxes))]

    class Combined(keras.layers.Layer):
        def call(self, maps, boxes):
            given = tf.expand_dims(boxes / 8, 2), _scores(maps, boxes)
            return tuple(tf_roi.compat.combined_non_max_suppression(*given, 2, 6, 0.1))

    hard = {"iou_threshold": 0.1, "score_threshold": 0.45, "from_logits": True}
    own = {"NonMaxSuppression"}
    return {
        "hard": (use(**hard), own),
        "hard_in_rounds": (use(**hard, max_candidates=9), own),
        "soft": (use(soft_sigma=0.2, best_class_only=True, across_classes=True), set()),
        "proposals": (lambda maps, boxes: tuple(_proposals(maps, boxes)), own),
        "rotated": (rotated, set()),
        "combined": (Combined(), own),
    }


RECORDS = [
    Record(
        name="suppression",
        families=["suppression", "proposals"],
        ops=["NonMaxSuppression"],
        cases=suppression.cases,
        kernel_edges=[
            "no_images",
            "no_boxes",
            "no_classes",
            "no_detections",
            "rotated_0",
            "volume_2",
        ],
        stock_edges=[
            "no_images",
            "no_boxes",
            "no_classes",
            "random_12",
            "crowd",
            "rotated_3",
            "ios_random_2",
        ],
        large_cases=_large_cases,
        backend_checks=_backend_checks,
        probes=_probes,
        program=_program,
        model=_model,
        exports=_exports,
        draws={"boxes": detection.non_max_suppression, "proposals": detection.propose_boxes},
        memory=training.non_max_suppression,
        barrier_checks=["crowd*", "fading", "many_chunks"],
    )
]
