import numpy as np

from harness.raw_ops.paste import raw_gradient, raw_op
from tests.cases import paste
from tests.draws import detection, training
from tests.records._record import (
    DATA,
    MEMORY,
    ROTATED,
    SHAPE,
    XYXY,
    Record,
    checks_of,
    refusals,
)
from tests.support.lazy import tf_roi


def _large_cases():
    return [
        paste.scattered((3,), (28, 28), (700, 900)),
        paste.scattered((40,), (28, 28), (700, 901), threshold=0.5),
    ]


def _run(case, device):
    masks, boxes, counts = case.arguments(device.upload)
    sequence = [raw_op(masks, boxes, **counts, **case.settings)]
    if case.upstream is not None:
        sequence.append(raw_gradient(sequence[0], device.upload(case.upstream, case.dtype)))
    for op in sequence:
        op()
    return [op.outputs[0].download() for op in sequence]


def _bad_box_gives_nan(device):
    case = paste.scattered((2,), (3, 3), (4, 5))
    case.boxes[1, 0] = np.nan
    assert np.isnan(_run(case, device)[0]).mean((1, 2)).tolist() == [0, 1]


def _backend_checks():
    found = checks_of(lambda case, device: case.check(*_run(case, device)), paste.cases())
    return found | {"bad_box": _bad_box_gives_nan}


def _probes():
    box = [0.0, 0, 2, 2]
    good = {"masks": np.ones((1, 2, 3, 3), "f"), "boxes": [[box] * 2], "image_size": 4} | XYXY
    rows = [
        ("shape", {"boxes": [[box] * 3]}, SHAPE, r"boxes has shape \[1, 3, 4\]"),
        ("shape", {"masks": np.ones((1, 2, 3, 3, 1))}, SHAPE, "one box for each plane"),
        ("shape", {"boxes_per_image": [1, 1]}, SHAPE, "boxes_per_image has shape"),
        ("setting", ROTATED, SHAPE, "box_format is 'center_xywhr_deg_ccw'"),
        ("setting", {"threshold": 128}, SHAPE, "threshold is 128"),
        ("setting", {"image_size": (4, 4, 3)}, SHAPE, "image_size is"),
        ("limit", {"image_size": (4, 2**16 + 1)}, SHAPE, "image_size.*65536"),
        ("too_large", {"image_size": 2**16, "threshold": None}, MEMORY, "65536"),
        ("index", {"boxes_per_image": [3]}, DATA, r"boxes_per_image\[0\] is 3"),
        ("coordinate", {"boxes": [[box, [0, np.nan, 1, 1]]]}, DATA, "mask 1.*finite"),
    ]
    return refusals("paste_masks", tf_roi.paste_masks, good, rows)


def _masks(maps, boxes):
    """[B, N, 3, 3]"""
    return maps[:, None, :3, :3, 0] * boxes[:, :, :1, None] / 4


def _program(maps, boxes):
    planes = tf_roi.paste_masks(_masks(maps, boxes), boxes, 5, threshold=None, **XYXY)
    return planes[:, :, 3:, 3:, None]


def _model(maps, boxes):
    planes = tf_roi.layers.MaskPaster(5, threshold=None, **XYXY)(_masks(maps, boxes), boxes)
    return planes[:, :, 3:, 3:, None]


def _exports():
    def use(threshold):
        layer = tf_roi.layers.MaskPaster(threshold=threshold, **XYXY)
        return lambda maps, boxes: layer(_masks(maps, boxes), boxes, like=maps), set()

    return {"bitmaps": use(0.1), "probabilities": use(None)}


RECORDS = [
    Record(
        name="paste",
        families=["paste"],
        ops=["PasteMasks", "PasteMasksGrad"],
        cases=paste.cases,
        kernel_edges=["no_masks", "empty_masks"],
        stock_edges=["no_masks", "odd_boxes"],
        large_cases=_large_cases,
        backend_checks=_backend_checks,
        probes=_probes,
        program=_program,
        model=_model,
        exports=_exports,
        draws={"masks": detection.paste_masks},
        memory=training.paste_masks,
    )
]
