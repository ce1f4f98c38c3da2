"""The drop-in for Model Garden's pooler, against stored results of the real function."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.data import regenerate as stored
from tests.support import helpers
from tf_roi.compat import multilevel_crop_and_resize

pytestmark = pytest.mark.usefixtures("device")


def with_unknown_sizes(features, boxes, *settings):
    specs = tf.nest.map_structure(lambda x: tf.TensorSpec([None] * x.shape.rank), (features, boxes))
    return tf.function(lambda *x: multilevel_crop_and_resize(*x, *settings), specs)(features, boxes)


@pytest.mark.parametrize(
    ("context", "function"),
    [
        pytest.param(
            contextlib.nullcontext, multilevel_crop_and_resize, marks=pytest.mark.vector_loops
        ),
        (contextlib.nullcontext, with_unknown_sizes),
        (tf_roi.portable, multilevel_crop_and_resize),
        (tf_roi.portable, with_unknown_sizes),
    ],
)
@pytest.mark.parametrize(("peer", "settings", "arrays"), stored.load("garden"))
def test_values_and_gradients(peer, settings, arrays, context, function):
    with context():
        stored.check_garden(arrays, *stored.run_garden(function, settings, arrays))


def test_boxes_too_large_to_have_a_position_read_only_the_map():
    boxes = tf.Variable([[[-3e38, -3e38, 3e38, 3e38], [3e38, 0, -3e38, 1], [1e9, 1e9, 2e9, 2e9]]])
    features = tf.Variable(helpers.ramp(3, 3))
    with tf.GradientTape() as tape:
        crops = multilevel_crop_and_resize({0: features}, boxes, 2)
    assert tape.gradient(crops, [features, boxes])[1].shape == boxes.shape
    np.testing.assert_array_equal(crops[0, 2], 8)


@pytest.mark.parametrize(
    ("features", "offset", "error", "message"),
    [
        ([helpers.ramp(2, 2)], 0.5, TypeError, "must be a dict"),
        ({"p2": helpers.ramp(2, 2)}, 0.5, ValueError, r"keys \['p2'\]"),
        ({}, 0.5, ValueError, r"keys \[\]"),
        ({"2": helpers.ramp(2, 2)}, 1.5, ValueError, "sample_offset is 1.5"),
    ],
)
def test_bad_input(features, offset, error, message):
    with pytest.raises(error, match=message):
        multilevel_crop_and_resize(features, [[[0, 0, 1, 1]]], 2, offset)
