"""RoIPool: values, argmax, derivatives and the layer. Its boxes are handled as RoIAlign's are."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases.roi_pool import cases
from tests.support import derivatives, helpers, keras_helpers
from tests.support.helpers import ramp
from tf_roi._library import raw_ops

pytestmark = pytest.mark.usefixtures("device")
RNG = np.random.default_rng(0)


@pytest.mark.vector_loops
@pytest.mark.parametrize("name", cases())
def test_inference_and_argmax(name):
    """Without a tape, the crops come from another op."""
    case = cases()[name]
    maps, boxes, indices = case.arguments(helpers.tensor)
    crops = helpers.as_arrays(case.call(maps, boxes, indices), case.dtype)
    np.testing.assert_array_equal(crops, case.expected[0])
    case.check_argmax(case.call(maps, boxes, indices | {"return_argmax": True})[1].numpy())


def test_halves_round_away_from_zero():
    assert tf_roi.roi_pool(ramp(1, 8), [[5, 0, 5, 0]], 1, box_format="xyxy", spatial_scale=0.5) == 3


def test_ragged_boxes_give_a_ragged_argmax():
    boxes = tf.ragged.constant([[], [[0.0, 0, 1, 1], [9, 9, 9, 9]]], ragged_rank=1)
    crops, argmax = tf_roi.roi_pool(
        tf.repeat(-ramp(2, 2) - 1, 2, 0), boxes, 1, box_format="xyxy", return_argmax=True
    )
    assert crops[:, :, 0, 0, 0].to_list() == [[], [-1, 0]]
    assert argmax[:, :, 0, 0, 0].to_list() == [[], [0, -1]]


def test_inference_finds_no_argmax():
    traced = tf.function(lambda x: tf_roi.roi_pool(x, [[0, 0, 1, 1]], 1, box_format="xyxy"))
    graph = traced.get_concrete_function(ramp(2, 2)).graph
    assert [op.type for op in graph.get_operations() if "TfRoi" in op.type] == ["TfRoi>RoiPool"]


@pytest.mark.parametrize("check", derivatives.CHECKS)
def test_derivatives(check):
    boxes = [[[1, 1, 2, 2], [-2, 0, 3, 6]], [[0, 0, 4, 3], [9, 9, 11, 11]]]
    features = tf.constant(RNG.standard_normal((2, 4, 5, 2)))
    check(lambda x: tf_roi.roi_pool(x, boxes, 2, box_format="xyxy"), features)


def test_boxes_have_no_gradient():
    boxes = tf.Variable([[0.0, 0, 1, 1]])
    with tf.GradientTape() as tape:
        crops = tf_roi.roi_pool(ramp(2, 2), boxes, 1, box_format="xyxy")
    assert tape.gradient(crops, boxes) is None


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"features": ramp(2, 2)[0]}, ValueError, "rank 4"),
        ({"features": np.ones((1, 2**16, 2**16, 0))}, ValueError, "height times its width"),
        ({"output_size": 4097}, ValueError, "output_size is 4097"),
        ({"spatial_scale": 0}, ValueError, "spatial_scale is 0"),
        ({"return_argmax": "yes"}, TypeError, "return_argmax is 'yes'"),
        ({"box_indices": [1]}, tf.errors.InvalidArgumentError, r"box_indices\[0\] is 1"),
        ({"boxes_per_image": [-1]}, tf.errors.InvalidArgumentError, r"boxes_per_image\[0\] is -1"),
        ({"boxes": [[0, np.nan, 1, 1]]}, tf.errors.InvalidArgumentError, r"boxes\[0\].*finite"),
        ({"features": ramp(0, 2)}, tf.errors.InvalidArgumentError, "empty map"),
        (
            {
                "features": np.ones((1, 1, 1, 2**16)),
                "boxes": np.ones((2**14, 4)),
                "output_size": 4096,
            },
            tf.errors.ResourceExhaustedError,
            None,
        ),
    ],
)
def test_bad_input(changes, error, message):
    given = {
        "features": ramp(2, 2),
        "boxes": [[0, 0, 1, 1]],
        "output_size": 1,
        "box_format": "xyxy",
    }
    with pytest.raises(error, match=message):
        tf_roi.roi_pool(**given | changes)


@pytest.mark.parametrize("winner", [-5, 3, 16, 2**31 - 1])
def test_raw_winner_outside_its_bin_counts_as_none(winner):
    inputs = (np.float32([[0, 0, 1, 1]]), [], [], [], [np.full((1, 1, 1, 1), winner)])
    attributes = {
        "output_size": [1, 1],
        "box_format": "xyxy",
        "scales": ["1"],
        "min_areas": ["0"],
        "channels_first": False,
    }
    assert raw_ops.tf_roi_roi_pool([ramp(4, 4)], *inputs, **attributes) == 0
    [maps] = raw_ops.tf_roi_roi_pool_grad([[1, 4, 4, 1]], *inputs, ramp(1, 1) + 1, **attributes)
    assert not maps.numpy().any()


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16"])
def test_layer_trains_and_reloads(policy, tmp_path):
    keras.utils.set_random_seed(0)
    with keras_helpers.dtype_policy(policy):
        images, boxes = keras.Input((None, None, 3)), keras.Input((None, 4))
        layer = tf_roi.layers.RoIPool((2, 3), box_format="xywh", spatial_scale=0.5)
        model = keras.Model(
            [images, boxes], layer(keras.layers.Conv2D(4, 2, strides=2)(images), boxes)
        )
    inputs = [
        (np.float32(RNG.random((2, side, 19, 3))), np.float32(RNG.uniform(0, 8, (2, count, 4))))
        for side, count in [(17, 3), (20, 0)]
    ]
    keras_helpers.assert_learns(
        model, [(x, np.ones((*x[1].shape[:2], 2, 3, 4), "f")) for x in inputs]
    )
    if policy == "float32":
        keras_helpers.assert_reloads(model, inputs[0], tmp_path)


def test_layer_with_argmax():
    layer = tf_roi.layers.RoIPool(2, box_format="xyxy", return_argmax=True)
    crops, argmax = type(layer).from_config(layer.get_config())(
        keras.Input((8, 8, 3)), keras.Input((5, 4))
    )
    assert (crops.shape, argmax.shape, argmax.dtype) == (*[(None, 5, 2, 2, 3)] * 2, "int64")
