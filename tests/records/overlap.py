import numpy as np

from benchmarks.operators.overlap import cuda
from tests.cases import overlap
from tests.cases.box_coder import random_boxes
from tests.records._record import MEMORY, SHAPE, XYXY, Record, checks_of, refusals
from tests.support.lazy import keras, tf_roi


def _large_cases():
    rng = np.random.default_rng(0)
    return [
        overlap.OverlapCase(random_boxes(rng, (300,)), random_boxes(rng, (3, 1100)), "ciou"),
        overlap.OverlapCase(random_boxes(rng, (333, 1)), random_boxes(rng, (1001,)), "giou", False),
    ]


def _conforms(case, device):
    op = cuda.raw_op(*case.arguments(device.upload), case.expected.shape, **case.settings)
    op()
    case.check(op.outputs[0].download())
    if case.pairwise and case.has_gradient:
        backward = cuda.raw_gradient(op, device.upload(case.upstream, case.dtype))
        backward()
        for side, found in enumerate(backward.outputs):
            case.check_gradient(found.download(), case.gradient_of_pairs(side).sum(-2 - side))


def _probes():
    box, many = [0.0, 0, 2, 2], np.ones((10**5, 4))
    rows = [
        ("shape", {"boxes": np.ones((2, 3))}, SHAPE, r"boxes has shape \[2, 3\]"),
        ("shape", {"others": box}, SHAPE, r"others has shape \[4\]"),
        ("shape", {"pairwise": False}, SHAPE, "pass pairwise=True"),
        ("setting", {"mode": "eiou"}, SHAPE, "mode is 'eiou'"),
        ("too_large", {"boxes": many, "others": many}, MEMORY, "100000"),
    ]
    good = {"boxes": [box] * 2, "others": [box] * 3} | XYXY
    return refusals("box_iou", tf_roi.box_iou, good, rows)


def _program(maps, boxes):
    overlaps = tf_roi.box_iou(boxes, [[1, 2, 5, 6]], mode="giou", **XYXY)
    return overlaps[..., None, None] * maps[:, None, :2, :2]


def _model(maps, boxes):
    overlaps = tf_roi.layers.BoxIoU(pairwise=False, **XYXY)(boxes, boxes + 0.5)
    return overlaps[:, :, None, None, None]


def _exports():
    def use(**settings):
        layer = tf_roi.layers.BoxIoU(**settings, **XYXY)
        return lambda maps, boxes: layer(boxes, keras.ops.square(boxes) / 4), set()

    return {"iou": use(), "ciou": use(mode="ciou", pairwise=False)}


RECORDS = [
    Record(
        name="overlap",
        ops=["BoxIou", "BoxIouGrad"],
        cases=overlap.cases,
        kernel_edges=["degenerate_ciou"],
        stock_edges=["degenerate_iou", "degenerate_ciou", "random_14"],
        large_cases=_large_cases,
        backend_checks=lambda: checks_of(_conforms, overlap.cases()),
        probes=_probes,
        program=_program,
        model=_model,
        exports=_exports,
    )
]
