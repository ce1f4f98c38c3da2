"""Derivatives of every order and mode, against finite differences."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests import derivatives
from tests.cases.roi_align import MODES

pytestmark = pytest.mark.usefixtures("device")

RNG = np.random.default_rng(0)
FEATURES = tf.constant(RNG.standard_normal((2, 4, 5, 2)))
BOXES = tf.constant(
    [[[1.2, 1.2, 1.5, 1.6], [-1.7, 0.4, 3.1, 5.9]], [[0.3, 0.2, 4.4, 3.7], [4, 3, 1, 1]]],
    tf.float64,
)


def align(mode, features, boxes=BOXES):
    return tf_roi.roi_align(features, boxes, 2, box_format="xyxy", sampling_ratio=2, mode=mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("check", derivatives.CHECKS)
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
