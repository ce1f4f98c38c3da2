"""Exported suppression on many candidates and on odd ones, and its warning."""

import functools
import warnings

import numpy as np
import onnx
import pytest
import tensorflow as tf
from ai_edge_litert.tools import flatbuffer_utils

import tf_roi
from tests.cases import rotated
from tests.support import routes
from tf_roi.core import forms

pytestmark = pytest.mark.only_for("suppression")
# OpenVINO runs the same kind of file as ONNX Runtime.
RUNTIMES = [
    routes.onnx_runtime,
    pytest.param(routes.open_vino, marks=pytest.mark.slow),
    routes.litert,
]


def suppression(max_detections, box_format="xyxy", **settings):
    def suppress(boxes, scores, *threshold):
        more = {"iou_threshold": threshold[0][0]} if threshold else {}
        return tf_roi.non_max_suppression(
            boxes, scores, max_detections, box_format=box_format, **settings, **more
        )

    return suppress


@functools.cache
def crowd(rows, classes, span=12):
    """Whole numbers, so that many scores tie and many IoUs equal the threshold.

    The second image has no candidate above 0, and the third a few.
    """
    rng = np.random.default_rng(0)
    low = rng.integers(0, span, (3, rows, 2))
    boxes = np.concatenate([low, low + rng.integers(8, 12, low.shape)], -1).astype("f")
    scores = rng.integers(1, 3000, (3, rows, classes)).astype("f")
    scores[1], scores[2, 5:] = -1, -np.inf
    boxes[:, ::7, 2], boxes[:, 3::500, 2:], scores[:, ::5, 0] = np.nan, -9, np.nan
    return boxes, scores


CROWDED = {
    "one_call": ((9000, 3), suppression(100, score_threshold=0.0)),
    "every_round": ((15_000, 3), suppression(400)),
    "max_candidates": ((4000, 3), suppression(300, max_candidates=5000, max_per_class=20)),
    "blocks": ((1500, 3), suppression(200, across_classes=True, max_per_class=9)),
}


@pytest.mark.parametrize("route", RUNTIMES)
@pytest.mark.parametrize("name", CROWDED)
def test_a_crowd_that_never_fills_the_result(tmp_path, route, name):
    sizes, function = CROWDED[name]
    counts = routes.assert_agrees(route, tmp_path, function, crowd(*sizes), 0)[-1]
    assert counts[0] > 20


@pytest.mark.parametrize("route", RUNTIMES)
def test_rotated_boxes_in_several_rounds(tmp_path, route):
    rng = np.random.default_rng(0)
    arrays = np.float32(rotated.random_boxes(rng, (2, 2600))), rng.random((2, 2600), "f")
    function = suppression(400, "center_xywhr_deg_ccw", iou_threshold=0.2)
    *_, rows, counts = routes.assert_agrees(route, tmp_path, function, arrays, 0)
    assert np.min(arrays[1][0, rows[0, : counts[0]]]) < 0.1


def test_a_chain_in_which_each_box_suppresses_the_next(tmp_path):
    boxes = np.float32(np.arange(600)[:, None] * [1, 0, 1, 0] + [0, 0, 4, 4])[None]
    function = suppression(600, iou_mode="ios", iou_threshold=0.6)
    arrays = boxes, np.ones((1, 600), "f")
    assert routes.assert_agrees(routes.onnx_runtime, tmp_path, function, arrays, 0)[-1] == 300


@pytest.mark.parametrize("score_threshold", [None, 0.0])
def test_thresholds_at_their_ends_and_no_candidates(tmp_path, score_threshold):
    function, path = suppression(30, score_threshold=score_threshold), tmp_path / "model"
    boxes, scores = crowd(60, 2, 3)
    specs = routes.specs_of([boxes, scores, np.ones(1, "f")])
    tf_roi.onnx.export(function, path.with_suffix(".onnx"), specs)
    tf_roi.litert.export(function, path, specs)
    for threshold, own in [(0, scores), (0.5, scores), (1, scores), (0.5, scores * np.nan)]:
        arrays = boxes, own, np.float32([threshold])
        for found in (
            routes.run_onnx(path.with_suffix(".onnx"), arrays),
            routes.run_openvino(path.with_suffix(".onnx"), arrays),
            routes.run_litert(path.read_bytes(), arrays),
        ):
            for own, expected in zip(found, function(*arrays), strict=True):
                np.testing.assert_array_equal(own, expected)


def test_the_files_hold_the_runtimes_operators(tmp_path):
    def in_onnx(**options):
        tf_roi.onnx.export(function, tmp_path / "model.onnx", specs, **options)
        return onnx.load(tmp_path / "model.onnx")

    function, specs = suppression(5, score_threshold=0.5), routes.specs_of(crowd(60, 2))
    operators = [node.op_type for node in in_onnx().graph.node]
    assert (operators.count("NonMaxSuppression"), operators.count("Loop")) == (1, 0)
    assert b"NonMaxSuppression" not in in_onnx(own_operators=False).SerializeToString()
    tf_roi.litert.export(function, tmp_path / "model.tflite", specs)
    model = flatbuffer_utils.read_model(str(tmp_path / "model.tflite"))
    names = {flatbuffer_utils.opcode_to_name(model, i) for i in range(len(model.operatorCodes))}
    assert "NON_MAX_SUPPRESSION_V4" in names


def test_a_portable_graph_can_be_compiled_after_it_was_traced():
    function, arrays = suppression(5, score_threshold=0.5), crowd(60, 2)
    with tf_roi.portable():
        traced = tf.function(function).get_concrete_function(*routes.specs_of(arrays))
    compiled = tf.function(lambda *inputs: traced(*inputs), jit_compile=True)
    np.testing.assert_array_equal(compiled(*arrays).indices, function(*arrays).indices)


@pytest.mark.parametrize(
    ("target", "rows", "settings", "warns"),
    [
        ("onnx", 8400, {"soft_sigma": 0.5}, True),
        ("litert", None, {"soft_sigma": 0.5}, True),
        ("stock", 8400, {}, True),
        ("litert", 8400, {}, False),
        ("onnx", 8400, {"soft_sigma": 0.5, "max_candidates": 1000}, False),
        ("stock", 100, {}, False),
    ],
)
def test_a_loop_over_unbounded_candidates_warns(target, rows, settings, warns):
    function = tf.function(suppression(100, **settings), autograph=False)
    with forms.exporting_to(target), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function.get_concrete_function(tf.TensorSpec([1, rows, 4]), tf.TensorSpec([1, rows, 80]))
    assert any("Set max_candidates" in str(x.message) for x in caught) == warns


@pytest.mark.parametrize("sizes", [(0, 4, 2), (2, 0, 2), (2, 4, 0)])
@pytest.mark.parametrize("score_threshold", [None, 0.0])
def test_an_axis_that_turns_out_to_be_empty(sizes, score_threshold):
    function = suppression(3, score_threshold=score_threshold)
    arrays = np.ones((*sizes[:2], 4), "f"), np.ones(sizes, "f")
    with forms.exporting_to("litert"):
        traced = tf.function(function, [tf.TensorSpec([None, None, x]) for x in (4, None)])
        found = traced(*arrays)
    for own, expected in zip(found, function(*arrays), strict=True):
        np.testing.assert_array_equal(own, expected)
