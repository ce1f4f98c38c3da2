"""Overlap, suppression, matching and pasting against torchvision, TensorFlow and ONNX's cases."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases.suppression import grid_boxes
from tests.data import detection as stored
from tests.support import helpers, onnx_cases, processes
from tests.support.programs import XYXY

pytestmark = pytest.mark.usefixtures("device")
GIVEN = dict(np.load(stored.PATH))
BOXES, OTHERS, SCORES = GIVEN["boxes"], GIVEN["others"], GIVEN["scores"]


def kept(found, field="indices"):
    return getattr(found, field).numpy()[: int(found.counts)]


@pytest.mark.parametrize("mode", ["iou", "giou", "diou", "ciou"])
def test_torchvision_s_overlap(mode):
    boxes = tf.constant(BOXES[:40])
    with tf.GradientTape() as tape:
        tape.watch(boxes)
        overlaps = tf_roi.box_iou(boxes, OTHERS, mode=mode, **XYXY)
    np.testing.assert_allclose(overlaps, GIVEN[mode], 0, 0 if mode == "iou" else 3e-7)
    np.testing.assert_allclose(tape.gradient(overlaps, boxes), GIVEN[f"{mode}_gradient"], 0, 2e-6)


@pytest.mark.parametrize("threshold", stored.IOU_THRESHOLDS)
def test_torchvision_s_suppression(threshold):
    assert np.sum(tf_roi.box_iou(BOXES, BOXES, **XYXY) == threshold) > 50
    for name, labels in [("nms", None), ("batched", GIVEN["labels"])]:
        found = tf_roi.non_max_suppression(
            BOXES, SCORES, 600, iou_threshold=threshold, labels=labels, **XYXY
        )
        np.testing.assert_array_equal(kept(found), GIVEN[f"{name}_{threshold}"])


@pytest.mark.parametrize("keep_best", [False, True])
def test_torchvision_s_matcher(keep_best):
    indices, states, _ = tf_roi.match_boxes(
        BOXES, OTHERS[None], thresholds=(0.25, 0.5), keep_best=keep_best, **XYXY
    )
    as_one = np.select([states == 1, states == 0], [indices, -1], -2)
    np.testing.assert_array_equal(as_one[0], GIVEN[f"matches_{keep_best}"])


def test_pasting_is_grid_sample():
    planes = tf_roi.paste_masks(GIVEN["masks"], OTHERS * 1.3, (21, 25), threshold=None, **XYXY)
    np.testing.assert_allclose(planes, GIVEN["planes"], 0, 5e-6)


@pytest.mark.parametrize("wrap", [lambda function: function, helpers.compiled])
def test_torchvision_s_anchors_and_proposals(wrap):
    def propose(deltas, logits):
        levels = {"strides": stored.STRIDES, "sizes": stored.SIZES, "offset": 0, **XYXY}
        sizes = [tf.shape(level)[1:3] for level in logits]
        anchors = tf_roi.make_anchors(sizes, rounded=True, ratios_first=True, **levels)
        limits = {"max_per_level": 150, "score_threshold": 0.6, "min_size": 9, **XYXY}
        given = anchors, deltas, logits, stored.IMAGE_SIZES, 100
        return anchors, tf_roi.propose_boxes(*given, from_logits=True, **limits)

    given = [[tf.constant(GIVEN[f"{name}{i}"]) for i in (0, 1)] for name in ("deltas", "logits")]
    anchors, found = wrap(propose)(*given)
    np.testing.assert_array_equal(np.concatenate(anchors), GIVEN["anchors"])
    for image, (boxes, scores, levels, rows, count) in enumerate(zip(*found, strict=True)):
        np.testing.assert_allclose(boxes[:count], GIVEN[f"proposals{image}"], 0, 2e-5)
        logits = [
            given[1][x][image].numpy().flat[y]
            for x, y in zip(levels, rows.numpy(), strict=True)
            if x >= 0
        ]
        np.testing.assert_allclose(scores[:count], tf.sigmoid(logits), 1e-6)


def test_the_port_of_torchvision_s_roi_heads_in_the_docs():
    page, port = (processes.ROOT / "docs" / "migration.md").read_text(), {"tf": tf}
    exec(page.partition("## A whole head")[2].split("```")[1].removeprefix("python"), port)
    found = port["roi_heads"](
        {key: GIVEN[f"maps{key}"] for key in stored.HEAD_STRIDES},
        tf.split(GIVEN["rois"], stored.HEAD_COUNTS),
        stored.HEAD_IMAGE_SIZES,
        stored.HEAD_STRIDES,
        lambda crops: tf.reshape(crops, [-1, 49]),
        lambda flat: tf.split(flat @ GIVEN["head"], [3, 12], 1),
    )
    for image, count in enumerate(found.counts):
        assert count > 3
        for name, noise in [("labels", 0), ("scores", 1e-5), ("boxes", 5e-3)]:
            ours = getattr(found, name)[image, :count]
            np.testing.assert_allclose(ours, GIVEN[f"head_{name}{image}"], 0, noise)


@pytest.mark.parametrize("threshold", [0.0, 0.2, 0.25, 1 / 3, 0.5, 0.6, 1.0])
def test_tensorflow_s_suppression(threshold):
    scores = np.round(SCORES * 20) / 20  # It also gives a tie to the lower row.
    found = tf_roi.non_max_suppression(
        BOXES, scores, 400, iou_threshold=threshold, score_threshold=0.1, **XYXY
    )
    with tf.device("CPU"):
        expected = tf.image.non_max_suppression(BOXES, scores, 400, threshold, 0.1)
    np.testing.assert_array_equal(kept(found), expected)


@pytest.mark.parametrize("sigma", [0.1, 0.5])
@pytest.mark.parametrize("iou_threshold", [0.3, 1.0])
def test_tensorflow_s_soft_suppression(sigma, iou_threshold):
    given = BOXES, SCORES, 200
    thresholds = {"iou_threshold": iou_threshold, "score_threshold": 0.05}
    found = tf_roi.non_max_suppression(*given, soft_sigma=sigma, **thresholds, **XYXY)
    rows, scores = tf.image.non_max_suppression_with_scores(
        *given, soft_nms_sigma=sigma, **thresholds
    )
    np.testing.assert_array_equal(kept(found), rows)
    np.testing.assert_allclose(kept(found, "scores"), scores, 5e-6)


@pytest.mark.parametrize("wrap", [lambda function: function, helpers.compiled])
@pytest.mark.parametrize(
    ("boxes_in_row", "arguments"),
    [
        (1, (100, 150)),
        (5, (4, 50, 0.25, 0.3, True)),
        (1, (tf.constant(3), tf.constant(40), tf.constant(0.2), tf.constant(0.9), False, False)),
    ],
)
def test_combined_non_max_suppression(boxes_in_row, arguments, wrap):
    rng = np.random.default_rng(0)
    boxes = np.float32(grid_boxes(rng, (2, 90, boxes_in_row), 8) / 8)
    boxes[:, ::3] = boxes[:, ::3][..., [2, 1, 0, 3]]
    given = (
        tf.constant(boxes),
        tf.constant(rng.permutation(900).reshape(2, 90, 5) / 700 - 0.2, "float32"),
    )
    found = wrap(lambda *x: tf_roi.compat.combined_non_max_suppression(*x, *arguments))(*given)
    expected = tf.image.combined_non_max_suppression(*given, *arguments)
    assert found._fields == expected._fields
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours.numpy(), theirs.numpy(), strict=True)


@pytest.mark.parametrize(
    ("name", "attributes", "inputs", "outputs"), onnx_cases.load("NonMaxSuppression")
)
def test_onnx_s_suppression(name, attributes, inputs, outputs):
    boxes, scores, *scalars = inputs
    most, iou_threshold, score_threshold = (x.item() for x in scalars)
    box_format = "center_xywh" if attributes.get("center_point_box") else "yxyx"
    if box_format == "yxyx":  # It takes any two opposite corners.
        boxes = np.sort(boxes.reshape(len(boxes), -1, 2, 2), axis=2).reshape(boxes.shape)
    found = tf_roi.non_max_suppression(
        boxes,
        scores.transpose(0, 2, 1),
        scores[0].size,
        box_format=box_format,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        max_per_class=most,
    )
    labels, rows = found.labels.numpy(), found.indices.numpy()
    triples = [[at[0], labels[at], rows[at]] for at in zip(*np.nonzero(rows >= 0), strict=True)]
    np.testing.assert_array_equal(sorted(triples, key=lambda x: x[:2]), outputs[0])
