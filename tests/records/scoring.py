"""Average precision, and the encoding of masks that it shares with pasting."""

import numpy as np

from harness import settings
from harness.device import Array, Op
from harness.raw_ops.paste import raw_op as raw_paste
from tests.cases import paste, scoring
from tests.records._record import DATA, ROTATED, SHAPE, XYXY, HostRecord, checks_of, refusals
from tests.support.lazy import tf, tf_roi


def _run(device, name, attributes, inputs, *outputs):
    op = Op(name, attributes, inputs, [Array(device, *output) for output in outputs])
    op()
    return [array.download() for array in op.outputs]


def _check_texts(device, name, attributes, sizes, inputs, planes):
    """With too little room, and with too much."""
    [masks] = scoring.encoded([planes.reshape(-1, *planes.shape[-2:])])
    expected = b"".join(mask["counts"] for mask in masks)
    for room in (len(expected) // 2, len(expected) + 3):
        outputs = ([room], "uint8"), (planes.shape[:-2], "int64")
        text, lengths = _run(device, name, attributes, [(room, *sizes), *inputs], *outputs)
        assert text.tobytes() == (expected + bytes(3))[:room]
        assert lengths.ravel().tolist() == [len(mask["counts"]) for mask in masks]


def _encodes_what_pasting_gives(case, device):
    masks, boxes, counts = case.arguments(device.upload)
    op = raw_paste(masks, boxes, **counts, **case.settings | {"threshold": 0.4})
    op()
    size, *inputs = op.inputs
    planes = op.outputs[0].download()
    _check_texts(device, "EncodeMasks", op.attributes, size, inputs, planes)
    bitmaps = device.upload(planes.reshape(-1, *size) * np.uint8(3))
    _check_texts(device, "EncodeBitmaps", {}, (), [bitmaps], bitmaps.download() > 0)


def _encoding_checks():
    return checks_of(_encodes_what_pasting_gives, dict(list(paste.cases().items())[:12]))


def _mask_inputs(case, device):
    both = [scoring.encoded(batch["masks"]) for batch in (case.found, case.truth)]
    texts = [np.frombuffer(b"".join(x["counts"] for y in own for x in y), np.uint8) for own in both]
    lengths = [np.array([[len(x["counts"]) for x in y] for y in own]) for own in both]
    pixels = np.full(len(both[0]), np.prod(scoring.IMAGE_SIZE))
    return list(map(device.upload, [*texts, *lengths, pixels, pixels]))


def _gives_pycocotools_curves(case, device):
    own, truth, found = settings.scoring.Settings(**case.all_settings), case.truth, case.found
    shape, ranges = truth["labels"].shape, [(0, np.inf), *own.area_ranges.values()]
    inputs = [
        *(np.float64(found["boxes"]), found["labels"], found["scores"]),
        *(np.float64(truth["boxes"]), truth["labels"]),
        truth.get("is_crowd", np.zeros(shape, bool)),
        truth.get("areas", np.full(shape, np.nan)),
        *(np.array(own.thresholds), np.array(ranges)),
    ]
    judgements, is_counted, _ = _run(
        device,
        "JudgeDetections",
        {
            "box_format": own.box_format,
            "max_per_class": own.limits[-1],
            "num_texts": 2 * own.has_masks,
        },
        [*map(device.upload, inputs), *(_mask_inputs(case, device) if own.has_masks else [])],
        ((*found["labels"].shape, 9), "int32"),
        ((*shape, 4), "bool"),
        (shape[:1], "int64"),
    )
    classes, takes_part = np.array(case.evaluation.params.catIds), judgements[..., 0] >= 0
    totals = np.array([is_counted[truth["labels"] == label].sum(0) for label in classes])
    rows = (x[takes_part] for x in (found["labels"], found["scores"], judgements))
    curves = len(classes), 4, len(own.thresholds)
    precisions, recalls = _run(
        device,
        "PrecisionCurves",
        {"threshold_count": curves[2]},
        list(map(device.upload, [classes, totals, *rows, np.array(own.limits)])),
        ((*curves, 101), "float64"),
        ((*curves, 3), "float64"),
    )
    expected = case.evaluation.eval
    np.testing.assert_allclose(precisions, expected["precision"][..., -1].transpose(2, 3, 0, 1))
    np.testing.assert_allclose(recalls, expected["recall"].transpose(1, 2, 0, 3))


def _scoring_checks():
    cases = {name: x for name, x in scoring.cases().items() if name.endswith(("_1", "_3"))}
    return checks_of(_gives_pycocotools_curves, cases)


def _encoding_probes():
    box = [0.0, 0, 2, 2]
    good = {"masks": np.ones((2, 3, 3), "f"), "boxes": [box] * 2, "image_size": 2**16} | XYXY
    rows = [
        ("shape", {"boxes": [box] * 3}, SHAPE, r"boxes has shape \[3, 4\]"),
        ("setting", ROTATED, SHAPE, "box_format is 'center_xywhr_deg_ccw'"),
        ("setting", {"threshold": None}, "TypeError", "threshold is None"),
        ("limit", {"image_size": (4, 2**16 + 1)}, SHAPE, "image_size.*65536"),
        ("coordinate", {"boxes": [box, [0, np.nan, 1, 1]]}, DATA, "mask 1.*finite"),
    ]
    return refusals("encode_masks", tf_roi.encode_masks, good, rows)


def _score(y_true, y_pred, sample_weight=None, **own):
    tf_roi.metrics.MeanAveragePrecision(**XYXY | own).update_state(y_true, y_pred, sample_weight)


def _scoring_probes():
    boxes, nan = np.ones((1, 2, 4)), [[0, np.nan]]
    truth = {"boxes": boxes, "labels": [[0, 1]], "masks": np.ones((1, 2, 3, 5))}
    found, text = truth | {"scores": [[1, 1]]}, {"size": [3, 5], "counts": "0?"}
    ragged = {"boxes": tf.ragged.stack([boxes[0]]), "labels": tf.ragged.constant([[0]])}

    def true(**changes):
        return {"y_true": truth | changes}

    def predicted(**changes):
        return {"y_pred": found | changes, "of": "masks" if "masks" in changes else "boxes"}

    rows = [
        ("shape", {"y_true": {"boxes": boxes}}, SHAPE, r"y_true has no 'labels'.*\['boxes'\]"),
        ("shape", {"y_pred": truth}, SHAPE, "y_pred has no 'scores'"),
        ("shape", {"y_true": ragged, "of": "masks"}, SHAPE, "y_true has no 'masks'"),
        ("shape", {"y_pred": boxes}, "TypeError", "y_pred has type ndarray.*Evaluate"),
        ("shape", true(labels=[[0]]), SHAPE, r"y_true's boxes.*\[1, 2, 4\].*labels.*\[1, 1\]"),
        ("shape", true(labels=[[0, 1], [0]]), SHAPE, "y_true's labels.*different lengths"),
        ("shape", {"y_true": ragged}, SHAPE, r"boxes have the lengths \[2\].*labels have \[1\]"),
        ("shape", true(boxes=np.ones((0, 2, 4)), labels=np.ones((0, 2))), SHAPE, "0 images.*has 1"),
        ("shape", true(is_crowd=[[0]]), SHAPE, r"y_true's is_crowd have shape \[1, 1\]"),
        ("shape", predicted(scores=[[1, 1, 1]]), SHAPE, r"y_pred's scores have shape \[1, 3\]"),
        ("shape", predicted(masks=[[text]]), SHAPE, r"masks\[0\] has 1, but"),
        ("shape", predicted(masks=[[text | {"size": [5, 3]}] * 2]), SHAPE, r"\[5, 3\].*\[3, 5\]"),
        ("shape", predicted(masks=[[text | {"counts": [0, 15]}] * 2]), SHAPE, "that are text"),
        ("shape", true(masks=[[text] * 2]) | {"of": "masks"}, SHAPE, "encode_masks"),
        ("index", true(labels=[[0, 1.5]]), SHAPE, r"y_true's labels\[0, 1\] is 1.5.*whole"),
        ("index", true(labels=[[-0.5, 1]]), SHAPE, r"labels\[0, 0\] is -0.5.*whole"),
        ("shape", true(masks=np.ones((1, 2, 0, 0))) | {"of": "masks"}, SHAPE, r"size \(0, 0\)"),
        ("index", predicted(labels=nan), SHAPE, r"y_pred's labels\[0, 1\] is nan.*whole"),
        ("index", true(labels=[["cat", "dog"]]), "TypeError", "y_true's labels.*numbers"),
        ("index", true(is_crowd=[[0, 2]]), SHAPE, r"is_crowd\[0, 1\] is 2.*0 or 1"),
        ("index", predicted(counts=[3]), SHAPE, r"y_pred's counts are \[3"),
        ("coordinate", true(areas=nan), SHAPE, r"areas\[0, 1\] is nan"),
        ("coordinate", predicted(scores=nan), DATA, r"y_pred's scores\[0, 1\] is nan"),
        ("coordinate", true(boxes=boxes * np.inf), DATA, r"y_true's boxes\[0, 0\].*finite"),
        *(
            (
                "coordinate",
                predicted(masks=[[text, text | {"counts": x}]]),
                DATA,
                r"\[0\]\[1\].*run",
            )
            for x in ("", "0>", "0?1", "0o", "0~", "0@?1", "o" * 20 + "0")
        ),
        ("setting", {"sample_weight": [1]}, SHAPE, "sample_weight"),
        ("setting", {"of": "keypoints"}, SHAPE, "of is 'keypoints'"),
        ("setting", ROTATED | {"of": "masks"}, SHAPE, "box_format is 'center_xywhr_deg_ccw'"),
        ("setting", {"iou_thresholds": [50]}, SHAPE, "iou_thresholds is 50"),
        ("setting", {"max_detections": 0}, SHAPE, "max_detections is 0"),
        ("setting", {"area_ranges": [(0, 9)]}, SHAPE, "area_ranges.*three pairs"),
        ("setting", {"area_ranges": {"tiny": (9, 0)}}, SHAPE, r"area_ranges\['tiny'\] is 0"),
        ("limit", {"iou_thresholds": np.linspace(0, 1, 33)}, SHAPE, "33 numbers.*32"),
    ]
    return refusals("MeanAveragePrecision", _score, {"y_true": truth, "y_pred": found}, rows)


RECORDS = [
    HostRecord(
        name="encoding",
        families=["paste"],
        ops=["EncodeBitmaps", "EncodeMasks"],
        backend_checks=_encoding_checks,
        probes=_encoding_probes,
    ),
    HostRecord(
        name="scoring",
        families=["scoring"],
        ops=["JudgeDetections", "PrecisionCurves"],
        backend_checks=_scoring_checks,
        probes=_scoring_probes,
    ),
]
