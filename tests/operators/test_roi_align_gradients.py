"""Derivatives of every order and mode, against finite differences."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases.roi_align import AlignCase, box_gradient_cases
from tests.support import derivatives, helpers
from tests.support.programs import XYXY, assert_all_close

pytestmark = pytest.mark.usefixtures("device")

RNG = np.random.default_rng(0)
FEATURES = tf.constant(RNG.standard_normal((2, 4, 5, 2)))
BOXES = tf.constant(
    [[[1.2, 1.2, 1.5, 1.6], [-1.7, 0.4, 3.1, 5.9]], [[0.3, 0.2, 4.4, 3.7], [4, 3, 1, 1]]],
    tf.float64,
)


def align(mode, features, boxes=BOXES):
    return tf_roi.roi_align(features, boxes, 2, box_format="xyxy", sampling_ratio=2, mode=mode)


# Both maxima take one path through Python, and the joint test below has the other checks.
each_mode = pytest.mark.parametrize(
    "mode", ["avg", "max", pytest.param("onnx_max", marks=pytest.mark.slow)]
)


@each_mode
@pytest.mark.parametrize(
    "check", [x for x in derivatives.CHECKS if x not in derivatives.JOINT_CHECKS]
)
def test_derivatives(mode, check):
    check(lambda features: align(mode, features), FEATURES)


def test_level_without_boxes_has_a_zero_gradient_and_second_order_works():
    def pyramid(features):
        maps = [features, unused]
        return tf_roi.multilevel_roi_align(maps, BOXES, 2, box_format="xyxy", strides=[1, 64])

    unused = tf.Variable(tf.ones([2, 1, 1, 2], tf.float64))
    with tf.GradientTape() as tape:
        crops = pyramid(FEATURES)
    np.testing.assert_array_equal(tape.gradient(crops, unused), np.zeros(unused.shape))
    derivatives.assert_matches_finite_differences(derivatives.gradient_of(pyramid), FEATURES)


@pytest.mark.vector_loops
@pytest.mark.parametrize("name", box_gradient_cases())
def test_box_gradient(name):
    helpers.box_gradient_conforms(box_gradient_cases()[name])


@each_mode
@derivatives.each_joint_check
def test_joint_derivatives_in_features_and_boxes(mode, check):
    # Off the round numbers, where a sample would lie on a pixel.
    boxes, features = BOXES + np.float64([0.013, 0.027, 0.031, 0.007]), FEATURES[..., :1]

    def of_both(point):
        return align(
            mode, features + point[0] * FEATURES[..., 1:], boxes + tf.reshape(point[1:], [2, 1, 4])
        )

    check(of_both, tf.zeros(9, tf.float64))


@pytest.mark.parametrize("context", [contextlib.nullcontext, tf_roi.portable])
@pytest.mark.parametrize(("box", "ratio"), [([1, 0, 3, 1], 0), ([-20000, 0, 20004, 1], 3)])
def test_sample_on_a_pixel_has_the_slope_after_it(context, box, ratio):
    """The second box is huge, and only its middle sample, at 1.5, is on the map."""
    boxes, features = tf.Variable([box], dtype=tf.float32), helpers.ramp(1, 5) ** 2
    with tf.GradientTape() as tape, context():
        crops = tf_roi.roi_align(features, boxes, 1, box_format="xyxy", sampling_ratio=ratio)
    expected = (
        [0.5, 0, 0.5, 0] if ratio else [(3 * 0.75 + 5 * 0.25) / 2, 0, (3 * 0.25 + 5 * 0.75) / 2, 0]
    )
    np.testing.assert_allclose(tape.gradient(crops, boxes)[0], expected, atol=1e-5)


def test_ragged_box_gradient():
    rows = BOXES[0]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(rows)
        ragged = align("avg", FEATURES, tf.RaggedTensor.from_row_lengths(rows, [2, 0])).values
        flat = align("avg", FEATURES[:1], rows)
    np.testing.assert_array_equal(tape.gradient(ragged, rows), tape.gradient(flat, rows))


@pytest.mark.parametrize(
    ("watched", "expected"), [(0, "TfRoi>RoiAlignGrad"), (1, "TfRoi>RoiAlignBoxGrad")]
)
def test_only_what_is_watched_is_computed(watched, expected):
    @tf.function(autograph=False)
    def gradient(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs[watched])
            crops = align("avg", *inputs)
        return tape.gradient(crops, inputs[watched])

    graph = gradient.get_concrete_function(FEATURES, BOXES).graph
    assert {op.type for op in graph.get_operations() if "Grad" in op.type} == {expected}


def test_stopped_boxes_are_fine():
    boxes, features = tf.Variable(BOXES), tf.Variable(FEATURES)
    with tf.GradientTape() as tape:
        crops = align("avg", features, tf.stop_gradient(boxes))
    for_features, for_boxes = tape.gradient(crops, [features, boxes])
    assert for_features.numpy().any()
    assert for_boxes is None


@pytest.mark.vector_loops
@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("is_tall", [False, True])
def test_a_long_bin_across_many_tiles(mode, is_tall):
    """Each tile then visits only its own part of the samples. One of the boxes is mirrored."""
    maps = np.random.default_rng(0).permutation(1500).reshape(1, 1, -1, 1) / 1500
    boxes = np.array([[3.3, 0, 1490.6, 1], [1400.2, 0, 20.9, 1]])
    if is_tall:
        maps, boxes = maps.swapaxes(1, 2), boxes[:, [1, 0, 3, 2]]
    for ratio, rows in [(0, boxes[:1]), (70, boxes[1:])]:
        settings = {"mode": mode, "sampling_ratio": ratio, "dtype": "float64"}
        helpers.conforms(AlignCase([maps], rows, [0], (2, 2), **settings))


def test_forward_mode_in_the_features_alone_skips_the_stock_form(monkeypatch):
    from tf_roi.families.roi_align import stock

    runs, in_stock_ops = [], stock.roi_align

    def counted(*inputs, **attributes):
        tf.numpy_function(lambda: runs.append(1), [], [])
        return in_stock_ops(*inputs, **attributes)

    monkeypatch.setattr(stock, "roi_align", counted)
    maps, boxes = tf.constant(helpers.ramp(5, 13)), tf.constant([[0.2, 0.4, 11.3, 4.1]])
    for watched, takes_stock_form in [(maps, False), (boxes, True)]:
        with tf.autodiff.ForwardAccumulator(watched, watched) as accumulator:
            crops = tf_roi.roi_align(maps, boxes, (1, 5), box_format="xyxy")
        assert bool(runs) == takes_stock_form
        if not takes_stock_form:
            np.testing.assert_allclose(accumulator.jvp(crops), crops, 1e-6)


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_crops_of_bytes_are_differentiable_in_the_boxes(mode):
    photo, boxes = (
        np.random.default_rng(0).integers(0, 256, (1, 9, 9, 3), np.uint8),
        tf.cast(BOXES[0], "float32"),
    )

    def both_ways(features):
        with tf.GradientTape() as tape:
            tape.watch(boxes)
            crops = tf_roi.roi_align(features, boxes, 2, mode=mode, **XYXY)
        return crops, tape.gradient(crops, boxes)

    assert_all_close(both_ways(photo), both_ways(np.float32(photo)))
