"""Max pooling with a mask, and unpooling: values, derivatives, bad input and the layers."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.support import derivatives, keras_helpers
from tests.support.helpers import ramp
from tf_roi._library import raw_ops
from tf_roi.layers import MaxPoolWithMask, MaxUnpool

pytestmark = pytest.mark.usefixtures("device")
RNG = np.random.default_rng(0)


def test_equal_images_have_equal_indices():
    _, indices = tf_roi.max_pool_with_mask(np.repeat(ramp(4, 4), 2, axis=0))
    assert indices.numpy().reshape(2, 4).tolist() == [[5, 7, 13, 15]] * 2


def test_odd_sizes_are_not_sheared():
    values, indices = tf_roi.max_pool_with_mask(ramp(3, 3), 2, ceil_mode=True)
    assert indices.numpy().ravel().tolist() == [4, 5, 7, 8]
    assert tf_roi.max_unpool(values, indices, 3).numpy().ravel().tolist() == [
        0,
        0,
        0,
        0,
        4,
        5,
        0,
        7,
        8,
    ]


def test_nan_wins():
    values, indices = tf_roi.max_pool_with_mask(np.reshape([1, np.nan, 2], (1, 1, 3, 1)), (1, 3))
    assert np.isnan(values).all()
    assert indices == 1


@pytest.mark.vector_loops
@pytest.mark.parametrize(
    ("dtype", "index_dtype"), [("float32", "int64"), ("float16", "int32"), ("float64", "int32")]
)
def test_results_large_enough_to_bypass_the_cache(dtype, index_dtype):
    maps = tf.constant(RNG.standard_normal((1, 300, 300, 96), np.float32).astype(dtype))

    def both_ways(maps):
        with tf.GradientTape() as tape:
            tape.watch(maps)
            values, indices = tf_roi.max_pool_with_mask(maps, (1, 2), index_dtype=index_dtype)
        return values, indices, tape.gradient(values, maps, values)

    parts = [both_ways(part) for part in tf.split(maps, 12, 3)]
    for whole, pieces in zip(both_ways(maps), zip(*parts, strict=True), strict=True):
        np.testing.assert_array_equal(whole, np.concatenate(pieces, 3))


@pytest.mark.parametrize("check", derivatives.CHECKS)
def test_derivatives(check):
    """The windows overlap, so some indices repeat."""

    def pool_and_unpool(maps):
        values, indices = tf_roi.max_pool_with_mask(maps, 3, strides=(1, 2), padding=1)
        return tf_roi.max_unpool(values * np.linspace(1, 2, 3)[:, None, None], indices, (3, 4))

    check(pool_and_unpool, tf.constant(RNG.standard_normal((2, 3, 4, 2))))


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (lambda side: 5, [5, 5]),
        (lambda side: np.array([5, 6]), [5, 6]),
        (lambda side: tf.constant([5, 6]), [5, 6]),
        (lambda side: side, [None, None]),
        (lambda side: (5, side), [5, None]),
    ],
)
def test_forms_of_output_size(size, expected):
    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)], autograph=False)
    def unpool(side):
        return tf_roi.max_unpool(ramp(1, 2), np.int32(ramp(1, 2)), size(side))

    assert unpool.get_concrete_function().structured_outputs.shape == [1, *expected, 1]
    assert unpool(7).shape == [1, *(side or 7 for side in expected), 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": ramp(4, 4)[0, 0]}, r"inputs has shape \(4, 1\).*rank 4"),
        ({"inputs": ramp(1, 4)}, r"must hold one window of \[2, 2\]"),
        ({"inputs": np.ones((1, 2**16, 2**16, 0))}, "height times its width"),
        ({"pool_size": 0}, "pool_size is 0"),
        ({"strides": (1, -1)}, r"strides\[1\] is -1"),
        ({"padding": 2}, "padding is 2.*smaller than pool_size"),
        ({"padding": "full"}, "padding is 'full'"),
        ({"index_dtype": "uint8"}, "index_dtype is 'uint8'"),
        ({"index_dtype": np.float32}, "index_dtype is 'float32'"),
    ],
)
def test_bad_pool(changes, message):
    with pytest.raises(ValueError, match=message):
        tf_roi.max_pool_with_mask(**{"inputs": ramp(4, 4)} | changes)


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        (
            {"indices": np.zeros((1, 2, 2, 2), int)},
            ValueError,
            r"indices has shape.*\[1, 1, 2, 2\]",
        ),
        ({"indices": np.zeros((1, 1, 2, 2))}, TypeError, "indices has type float64"),
        ({"output_size": 0}, ValueError, "output_size is 0"),
        ({"output_size": tf.constant([1, 2, 3])}, ValueError, "values must have rank 5"),
        ({"output_size": tf.constant([2.0, 2])}, TypeError, "output_size has type float32"),
        ({"output_size": (2**16, 2**16)}, ValueError, "height times its width"),
        ({"output_size": tf.constant([2, -2])}, tf.errors.InvalidArgumentError, "holds -2"),
        ({"output_size": tf.constant([2, 0])}, tf.errors.InvalidArgumentError, r"\[0, 0\)"),
        (
            {"indices": [[[[0, 0], [4, 0]]]]},
            tf.errors.InvalidArgumentError,
            r"indices\[0, 0, 1, 0\] is 4.*\[0, 4\)",
        ),
        (
            {"indices": np.int32([[[[0, -2], [0, 0]]]]), "data_format": "channels_first"},
            tf.errors.InvalidArgumentError,
            r"indices\[0, 0, 0, 1\] is -2",
        ),
        ({"indices": [[[[0, 0], [0, 2**32]]]]}, tf.errors.InvalidArgumentError, "is 4294967296"),
        (
            {
                "values": np.ones((2**16, 0, 1, 2**10)),
                "indices": np.ones((2**16, 0, 1, 2**10), int),
                "output_size": 2**15,
            },
            tf.errors.ResourceExhaustedError,
            None,
        ),
    ],
)
def test_bad_unpool(changes, error, message):
    given = {
        "values": np.ones((1, 1, 2, 2)),
        "indices": np.zeros((1, 1, 2, 2), int),
        "output_size": 2,
    }
    with pytest.raises(error, match=message):
        tf_roi.max_unpool(**given | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pool_size": [2]}, "strides has 2 numbers, but must have 1"),
        ({"strides": [0, 1]}, "strides holds 0"),
        ({"padding_size": [0, 2]}, "smaller than pool_size"),
        ({"values": ramp(2, 3)}, "values has shape"),
        ({"indices": np.zeros((1, 2, 2, 2), int)}, "indices has shape"),
        ({"input_shape": [1, 4, 4]}, "rank 4"),
    ],
)
def test_raw_gradient_op(changes, message):
    given = {
        "input_shape": [1, 4, 4, 1],
        "values": ramp(2, 2),
        "indices": np.zeros((1, 2, 2, 1), int),
    }
    given |= {"pool_size": [2, 2], "strides": [2, 2], "padding_size": [], "ceil_mode": False}
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        raw_ops.tf_roi_max_pool_grad(**given | changes, channels_first=False)


def segnet():
    keras.utils.set_random_seed(0)
    images = x = keras.Input((None, None, 3))
    skips = []
    for settings in [
        {"ceil_mode": True},
        {"pool_size": 3, "strides": 2, "padding": "same", "index_dtype": "int32"},
    ]:
        before = keras.layers.Conv2D(6, 3, padding="same", activation="relu")(x)
        x, indices = MaxPoolWithMask(**settings)(before)
        skips.append((indices, before))
    for indices, before in reversed(skips):
        x = keras.layers.Conv2D(6, 3, padding="same")(MaxUnpool()(x, indices, like=before))
    return keras.Model(images, x)


@pytest.mark.parametrize("policy", ["float32", "mixed_float16"])
def test_segnet_trains_on_odd_unknown_sizes_and_reloads(policy, tmp_path):
    with keras_helpers.dtype_policy(policy):
        model = segnet()
    # It learns the colour of images that are plain but for noise.
    colours, sizes = np.float32([[[[1, 0, 0]]], [[[0, 1, 1]]]]), [(13, 9), (7, 15), (10, 11)]
    images = [np.float32(colours + RNG.normal(0, 0.05, (2, *size, 3))) for size in sizes]
    keras_helpers.assert_learns(model, [(x, np.tile(x, 2)) for x in images])
    if policy == "float32":
        keras_helpers.assert_reloads(model, images[:1], tmp_path)


def test_layer_shapes_and_configs():
    settings = {
        "pool_size": (3, 2),
        "strides": (2, 1),
        "padding": (1, 0),
        "ceil_mode": True,
        "index_dtype": "int32",
        "data_format": "channels_first",
    }
    pool = MaxPoolWithMask.from_config(MaxPoolWithMask(**settings).get_config())
    assert settings.items() <= pool.get_config().items()
    assert pool.compute_output_shape((2, 5, 8, None)) == ((2, 5, 5, None),) * 2
    unpool = MaxUnpool.from_config(MaxUnpool((9, 7)).get_config())
    assert unpool.compute_output_shape((2, 4, 3, 5), (2, 4, 3, 5)) == (2, 9, 7, 5)
    with pytest.raises(ValueError, match="like="):
        MaxUnpool()(ramp(1, 1), np.zeros((1, 1, 1, 1), int))


@pytest.mark.parametrize("sides", [(9,), (4, 5, 6)])
def test_the_layers_take_the_axes_of_their_input(sides, tmp_path):
    given = keras.Input((*[None] * len(sides), 2))
    values, indices = tf_roi.layers.MaxPoolWithMask(2, ceil_mode=True)(given)
    keras.Model(given, tf_roi.layers.MaxUnpool()(values, indices, like=given)).save(
        tmp_path / "model.keras"
    )
    maps = np.random.default_rng(0).uniform(1, 2, (1, *sides, 2)).astype("f")
    sparse = keras.saving.load_model(tmp_path / "model.keras")(maps).numpy()
    assert np.count_nonzero(sparse) == 2 * np.prod(-(-np.array(sides) // 2))
    np.testing.assert_array_equal(sparse, maps * (sparse > 0))
