"""Derivatives of every order and mode, against finite differences."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases.roi_align import MODES

pytestmark = pytest.mark.usefixtures("device")

RNG = np.random.default_rng(0)
FEATURES = tf.constant(RNG.standard_normal((2, 4, 5, 2)))
DIRECTION = tf.constant(RNG.standard_normal(FEATURES.shape))
BOXES = tf.constant(
    [[[1.2, 1.2, 1.5, 1.6], [-1.7, 0.4, 3.1, 5.9]], [[0.3, 0.2, 4.4, 3.7], [4, 3, 1, 1]]],
    tf.float64,
)


def align(mode, features, boxes=BOXES):
    return tf_roi.roi_align(features, boxes, 2, box_format="xyxy", sampling_ratio=2, mode=mode)


def gradient_of(function):
    def gradient(features):
        with tf.GradientTape() as tape:
            tape.watch(features)
            loss = tf.reduce_sum(tf.sin(function(features)))
        return tape.gradient(loss, features)

    return gradient


def assert_matches_finite_differences(function, at=FEATURES):
    (analytic,), (numeric,) = tf.test.compute_gradient(function, [at], delta=1e-6)
    assert np.abs(numeric).max() > 0.01
    np.testing.assert_allclose(analytic, numeric, atol=1e-7)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", [1, 2, 3])
def test_finite_differences(mode, order):
    def function(features):
        return align(mode, features)

    for _ in range(order - 1):
        function = gradient_of(function)
    assert_matches_finite_differences(function)


@pytest.mark.parametrize("mode", MODES)
def test_second_order_through_a_graph(mode):
    assert_matches_finite_differences(gradient_of(tf.function(lambda x: align(mode, x))))


@pytest.mark.parametrize("mode", MODES)
def test_forward_mode_and_hessian_vector_product(mode):
    for function in (lambda x: align(mode, x), gradient_of(lambda x: align(mode, x))):
        with tf.autodiff.ForwardAccumulator(FEATURES, DIRECTION) as accumulator:
            result = function(FEATURES)
        step = 1e-6 * DIRECTION
        numeric = (function(FEATURES + step) - function(FEATURES - step)) / 2e-6
        np.testing.assert_allclose(accumulator.jvp(result), numeric, atol=1e-7)


@pytest.mark.parametrize("mode", MODES)
def test_jacobian(mode):
    with tf.GradientTape() as tape:
        tape.watch(FEATURES)
        crops = align(mode, FEATURES)
    # Each mode is homogeneous of degree one.
    np.testing.assert_allclose(np.tensordot(tape.jacobian(crops, FEATURES), FEATURES, 4), crops)


def test_sparse_gradients_flow_in():
    def picked(features):
        return tf.gather(align("avg", features), [1])

    assert_matches_finite_differences(picked)
    assert_matches_finite_differences(lambda x: tf.gather(gradient_of(picked)(x), [1]))


def test_level_without_boxes_has_a_zero_gradient_and_second_order_works():
    def pyramid(features):
        maps = [features, unused]
        return tf_roi.multilevel_roi_align(maps, BOXES, 2, box_format="xyxy", strides=[1, 64])

    unused = tf.Variable(tf.ones([2, 1, 1, 2], tf.float64))
    with tf.GradientTape() as tape:
        crops = pyramid(FEATURES)
    np.testing.assert_array_equal(tape.gradient(crops, unused), np.zeros(unused.shape))
    assert_matches_finite_differences(gradient_of(pyramid))


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function(autograph=False)])
def test_box_gradient_is_refused(wrap):
    def box_gradient(boxes):
        with tf.GradientTape() as tape:
            tape.watch(boxes)
            crops = align("avg", FEATURES, boxes)
        return tape.gradient(crops, boxes)

    with pytest.raises(LookupError, match="stop_gradient"):
        wrap(box_gradient)(BOXES)


def test_box_tangent_is_refused():
    with (
        pytest.raises(LookupError, match="stop_gradient"),
        tf.autodiff.ForwardAccumulator(BOXES, BOXES),
    ):
        align("avg", FEATURES, BOXES)


def test_stopped_boxes_are_fine():
    boxes, features = tf.Variable(BOXES), tf.Variable(FEATURES)
    with tf.GradientTape() as tape:
        crops = align("avg", features, tf.stop_gradient(boxes))
    for_features, for_boxes = tape.gradient(crops, [features, boxes])
    assert for_features.numpy().any()
    assert for_boxes is None
