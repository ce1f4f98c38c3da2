import numpy as np

from harness.raw_ops.overlap import raw_gradient, raw_op
from tests.cases import overlap, rotated
from tests.cases.box_coder import random_boxes
from tests.draws import pairs, training
from tests.records._record import (
    MEMORY,
    ROTATED,
    SHAPE,
    VOLUME,
    XYXY,
    Record,
    as_cuboids,
    as_rotated,
    checks_of,
    refusals,
)
from tests.support.lazy import keras, tf_roi


def _large_cases():
    rng = np.random.default_rng(0)
    return [
        overlap.OverlapCase(random_boxes(rng, (300,)), random_boxes(rng, (3, 1100)), "ciou"),
        overlap.OverlapCase(random_boxes(rng, (333, 1)), random_boxes(rng, (1001,)), "giou", False),
        overlap.OverlapCase(*(rotated.random_boxes(rng, (n,)) for n in (90, 200)), **ROTATED),
    ]


def _conforms(case, device):
    op = raw_op(*case.arguments(device.upload), case.expected.shape, **case.settings)
    op()
    case.check(op.outputs[0].download())
    if case.has_gradient:
        backward = raw_gradient(op, device.upload(case.upstream, case.dtype))
        backward()
        for side, found in enumerate(backward.outputs):
            slopes = case.gradient_of_pairs(side)
            case.check_gradient(
                found.download(), slopes.sum(-2 - side) if case.pairwise else slopes
            )


def _probes():
    box, many = [0.0, 0, 2, 2], np.ones((10**5, 4))
    rows = [
        ("shape", {"boxes": np.ones((2, 3))}, SHAPE, r"boxes has shape \[2, 3\]"),
        ("shape", {"others": box}, SHAPE, r"others has shape \[4\]"),
        ("shape", {"pairwise": False}, SHAPE, "pass pairwise=True"),
        ("setting", {"mode": "eiou"}, SHAPE, "mode is 'eiou'"),
        ("shape", ROTATED, SHAPE, "center_xywhr_deg_ccw has 5 numbers.*xyxy"),
        ("shape", {"boxes": np.ones((2, 5))}, SHAPE, "xyxy has 4 numbers.*center_xywhr"),
        ("setting", ROTATED | {"mode": "giou"}, SHAPE, "deg_ccw, mode is 'giou'"),
        ("too_large", {"boxes": many, "others": many}, MEMORY, "100000"),
    ]
    good = {"boxes": [box] * 2, "others": [box] * 3} | XYXY
    return refusals("box_iou", tf_roi.box_iou, good, rows)


def _program(maps, boxes):
    overlaps = tf_roi.box_iou(boxes, [[1, 2, 5, 6]], mode="giou", **XYXY)
    return overlaps[..., None, None] * maps[:, None, :2, :2]


def _model(maps, boxes):
    overlaps = tf_roi.layers.BoxIoU(pairwise=False, **XYXY)(boxes, boxes + 0.5)
    points = tf_roi.layers.BoxCorners(**XYXY)(boxes)
    same = tf_roi.layers.BoxesFromCorners(**XYXY)(points)
    return (overlaps + same[:, :, 0] / 8)[:, :, None, None, None]


def _exports():
    def use(**settings):
        layer = tf_roi.layers.BoxIoU(**settings, **XYXY)
        return lambda maps, boxes: layer(boxes, keras.ops.square(boxes) / 4), set()

    def of_other_kinds(maps, boxes):
        turned, layers = as_rotated(boxes), tf_roi.layers
        points = layers.BoxCorners(**ROTATED)(turned) * np.float32([1, 1.1])
        found = layers.BoxesFromCorners(**ROTATED)(
            keras.ops.take(points, [0, 1, 2, 2], axis=2)
            + np.float32([[0, 0], [0, 0], [0, 0], [-9, 3]])
        )
        return [
            layers.BoxIoU(**ROTATED)(turned, turned + 0.5),
            layers.BoxIoU(mode="giou", **VOLUME)(as_cuboids(boxes), as_cuboids(boxes + 0.5)),
            found / 100,
        ]

    return {
        "iou": use(),
        "ciou": use(mode="ciou", pairwise=False),
        "other_kinds": (of_other_kinds, set()),
    }


RECORDS = [
    Record(
        name="overlap",
        families=["overlap", "corners"],
        ops=["BoxIou", "BoxIouGrad"],
        cases=overlap.cases,
        kernel_edges=["degenerate_ciou", "rotated_0", "volume_2"],
        stock_edges=["degenerate_iou", "degenerate_ciou", "random_14", "rotated_3", "volume_5"],
        large_cases=_large_cases,
        backend_checks=lambda: checks_of(_conforms, overlap.cases()),
        probes=_probes,
        program=_program,
        model=_model,
        exports=_exports,
        draws={"iou": pairs.box_iou, "corners": pairs.corners},
        memory=training.box_iou,
        barrier_checks=["long_*"],
    )
]
