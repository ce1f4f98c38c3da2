import functools

import numpy as np

from harness.raw_ops.box_coder import raw_op
from tests.cases import box_coder, rotated
from tests.draws import pairs, training
from tests.records._record import (
    MEMORY,
    ROTATED,
    SHAPE,
    XYXY,
    Record,
    as_rotated,
    checks_of,
    refusals,
)
from tests.support.lazy import keras, tf_roi


def _large_cases():
    """Each input is broadcast along a different axis, so each gradient is a long sum."""
    rng = np.random.default_rng(0)
    rows, anchors = (box_coder.random_boxes(rng, (count,)) / 50 for count in (333, 1001))
    return [
        box_coder.CoderCase(decodes, rows, anchors, [0.1, 0.1, 0.2, 0.2], pairwise=True)
        for decodes in (False, True)
    ]


def _conforms(case, device, misaligned=False):
    inputs = [device.upload(array, misaligned=misaligned) for array in case.inputs]
    op = raw_op(case.decodes, inputs, case.expected.shape, **case.settings)
    op()
    case.check(op.outputs[0].download())


def _backend_checks():
    found = checks_of(_conforms, box_coder.cases())
    rng = np.random.default_rng(0)
    wide = {
        name: box_coder.CoderCase(False, draw(rng, (9,)), draw(rng, (9,)), None, "float64", name)
        for name, draw in [("xyxy", box_coder.random_boxes), ("xyzxyz", rotated.random_cuboids)]
    }
    misaligned = functools.partial(_conforms, misaligned=True)
    cases = wide | {"float32": box_coder.cases()["degenerate"]}
    return found | checks_of(misaligned, cases, "misaligned_")


def _probes():
    box, many = [0.0, 0, 2, 2], np.ones((10**5, 4))
    for name, first in [("encode_boxes", "boxes"), ("decode_boxes", "deltas")]:
        rows = [
            ("shape", {first: np.ones((2, 3))}, SHAPE, r"shape \[2, 3\]"),
            ("shape", {"anchors": [box] * 3}, SHAPE, r"anchors.*\[3, 4\]"),
            ("shape", {"variance": [1.0] * 3}, SHAPE, "variance"),
            ("setting", {"variance": [1, 1, 0, 1]}, SHAPE, "variance"),
            ("setting", {"box_format": "ltrb"}, SHAPE, "box_format is 'ltrb'"),
            ("shape", ROTATED, SHAPE, "center_xywhr_deg_ccw has 5 numbers"),
            ("setting", {"swap_edges": True}, SHAPE, "swap_edges is set.*xyxy"),
            ("setting", ROTATED | {"pixel_offset": 1}, SHAPE, "pixel_offset is set"),
            ("too_large", {first: many, "anchors": many, "pairwise": True}, MEMORY, "100000"),
        ]
        good = {first: [box] * 2, "anchors": [box] * 2} | XYXY
        yield from refusals(name, getattr(tf_roi, name), good, rows)


def _program(maps, boxes):
    deltas = tf_roi.encode_boxes(boxes, [0, 0, 8, 8], **XYXY)
    moved = tf_roi.decode_boxes(deltas * 0.9, [0, 0, 8, 8], **XYXY)
    return tf_roi.roi_align(maps, moved, 2, **XYXY)


def _model(maps, boxes):
    moved = tf_roi.layers.BoxDecoder(**XYXY)(keras.layers.Dense(4)(boxes) / 100, boxes)
    deltas = tf_roi.layers.BoxEncoder(**XYXY)(moved, boxes)
    return keras.ops.expand_dims(keras.ops.expand_dims(deltas, 2), 2)


def _exports():
    encoder = tf_roi.layers.BoxEncoder(pairwise=True, **XYXY)
    decoder = tf_roi.layers.BoxDecoder(variance=[0.1] * 4, **XYXY)
    options = {"anchor_frame": True, "swap_edges": True, **ROTATED}

    def rotated(maps, boxes):
        anchors = as_rotated(boxes)
        deltas = tf_roi.layers.BoxEncoder(**options)(anchors * 1.7, anchors)
        return [deltas, tf_roi.layers.BoxDecoder(**options)(deltas, anchors) / 100]

    return {
        "rotated": (rotated, set()),
        "encoder": (lambda maps, boxes: encoder(boxes, boxes + 1), set()),
        "decoder": (lambda maps, boxes: decoder(boxes, boxes), set()),
    }


RECORDS = [
    Record(
        name="coder",
        families=["box_coder"],
        ops=["EncodeBoxes", "DecodeBoxes"],
        cases=box_coder.cases,
        kernel_edges=["rotated_7", "volume_2"],
        stock_edges=["rotated_6", "rotated_7"],
        large_cases=_large_cases,
        backend_checks=_backend_checks,
        probes=_probes,
        program=_program,
        model=_model,
        exports=_exports,
        draws={"both_ways": pairs.code_boxes},
        memory=training.code_boxes,
    )
]
