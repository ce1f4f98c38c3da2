"""The gradients of sampling, its rules for what is not finite, and its layers."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases import sampling
from tests.support import derivatives, helpers, keras_helpers

pytestmark = pytest.mark.usefixtures("device")
SIZES = [(4, 5), (2, 3)]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.vector_loops
@pytest.mark.parametrize("name", sampling.cases())
def test_gradients_of_points_and_weights(name):
    case = sampling.cases()[name]
    points, *weights = helpers.run_case(case, source=1)[-1]
    if getattr(case, "mode", None) == "discrete":
        assert points is None
        points = np.zeros(case.expected[2].shape)
    case.check_positions(*map(np.asarray, [points, *weights]))


def _split(numbers, *shapes):
    parts = tf.split(numbers, [int(np.prod(shape)) for shape in shapes])
    return list(map(tf.reshape, parts, shapes))


def _grid(numbers):
    features, grid = _split(numbers, (2, 3, 4, 2), (2, 3, 2))
    return tf_roi.grid_sample(features, grid / 2, mode="bicubic", padding_mode="reflection")


def _attention(numbers):
    values, points, weights = _split(numbers, (2, 6, 1, 2), (2, 2, 1, 2, 1, 2), (2, 2, 1, 2, 1))
    return tf_roi.deformable_attention(
        values, points / 4 + 0.5, weights, map_sizes=[(2, 2), (1, 2)]
    )


def _convolution(numbers):
    *tensors, mask = _split(numbers, (2, 2, 3, 2), (2, 2, 2, 4), (1, 2, 2, 3), (2, 2, 2, 2))
    return tf_roi.deform_conv2d(*tensors, mask=mask)


@pytest.mark.parametrize("check", derivatives.JOINT_CHECKS)
def test_derivatives_of_attention(check):
    check(_attention, tf.constant(normal(48)))


@pytest.mark.parametrize(("function", "size"), [(_grid, 60), (_convolution, 84)])
def test_second_derivatives(function, size):
    derivatives.assert_matches_finite_differences(derivatives.gradient_of(function), normal(size))


@pytest.mark.vector_loops
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("odd", [np.inf, np.nan, "largest"])
@pytest.mark.parametrize("channels", [2, 5])
def test_a_tap_outside_the_map_reads_nothing(channels, odd, dtype):
    """The CPU's loops read the first pixel, or a neighbour, in its place."""
    features = np.full((1, 1, 3, channels), 4.0)
    features[0, 0, :2, -1] = tf.as_dtype(dtype).max if odd == "largest" else odd
    grid = tf.constant([[[-5, 0], [2.5, 0]]], "float64" if dtype == "float64" else "float32")
    with tf.GradientTape() as tape:
        tape.watch(grid)
        samples = tf_roi.grid_sample(helpers.tensor(features, dtype), grid, units="pixels")
    assert np.float64(samples).tolist() == [[[0] * channels, [2] * channels]]
    gradient = tape.gradient(samples, grid, tf.ones_like(samples) * 4) / channels
    assert gradient.numpy().tolist() == [[[0, 0], [-16, -8]]]


@pytest.mark.vector_loops
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_point_does_not_depend_on_its_neighbours(channels, padding_mode):
    """The CPU's loops take a shorter way while no point of a vector is near the border."""
    case = sampling.inside(channels, padding_mode=padding_mode)

    def results(grid):
        inputs = [tf.constant(np.float32(x)) for x in (case.features, grid)]
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            samples = tf_roi.grid_sample(*inputs, **case.settings)
        gradients = tape.gradient(samples, inputs, tf.constant(np.float32(case.upstream)))
        return [x.numpy() for x in (samples, *gradients)]

    samples, of_features, of_grid = results(case.grid)
    case.check(samples, of_features)
    case.check_positions(of_grid)

    rounding = np.float32(case.grid * 0.987)
    is_moved = np.arange(rounding.shape[1]) % 4 == 0
    alone, among_others = results(rounding), results(np.where(is_moved[:, None], 9, rounding))
    for first, second in zip(alone[::2], among_others[::2], strict=True):
        assert first[:, ~is_moved].tobytes() == second[:, ~is_moved].tobytes()


def test_bytes_give_float32():
    found = tf_roi.grid_sample(np.uint8([[[[0], [255]]]]), [[[0.0, 0]]])
    assert (found.dtype, found.numpy().tolist()) == (tf.float32, [[[127.5]]])


@pytest.mark.parametrize(
    "settings",
    [
        {"padding": "same", "strides": 2, "activation": "relu"},
        {"dilation_rate": (1, 2), "groups": 2, "use_bias": False},
    ],
)
def test_deformable_convolution_starts_as_a_plain_one(settings):
    maps = np.float32(normal(2, 6, 8, 4))
    plain = keras.layers.Conv2D(6, (3, 2), **settings)
    layer = tf_roi.layers.DeformConv2D(6, (3, 2), offset_groups=2, **settings)
    expected, _ = plain(maps), layer(maps)
    layer.kernel.assign(plain.kernel)
    np.testing.assert_allclose(layer(maps), expected, atol=1e-5)


def attention_inputs():
    maps = [np.float32(normal(2, *size, 6, seed=seed)) for seed, size in enumerate(SIZES)]
    return np.float32(normal(2, 3, 8)), maps, np.float32(normal(2, 3, 2) / 5 + 0.5)


def test_attention_starts_with_a_star_of_equal_weights():
    layer = tf_roi.layers.DeformableAttention(num_heads=4, num_levels=2, points_per_level=(2, 1))
    layer(*attention_inputs())
    directions = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    offsets = np.reshape(layer.sampling_offsets.bias, (4, 3, 2))
    np.testing.assert_allclose(offsets, directions[:, None] * [[1], [2], [1]], atol=1e-6)
    zeros = [layer.sampling_offsets.kernel, *layer.attention_weights.weights]
    assert not any(np.any(weight.numpy()) for weight in zeros)


def test_attention_takes_maps_or_their_pixels():
    queries, maps, references = attention_inputs()
    masks = [level[..., 0] > 1 for level in maps]
    layer = tf_roi.layers.DeformableAttention(num_heads=2, num_levels=2)
    pixels = np.concatenate([level.reshape(2, -1, 6) for level in maps], 1)
    expected = layer(queries, pixels, references, map_sizes=SIZES, padding_mask=pixels[..., 0] > 1)
    assert np.abs(expected - layer(queries, maps, references)).max() > 0.01
    np.testing.assert_array_equal(layer(queries, maps, references, padding_mask=masks), expected)
    coarsest_first = {"p4": maps[1], "p3": maps[0]}, {"p4": masks[1], "p3": masks[0]}
    np.testing.assert_array_equal(
        layer(queries, coarsest_first[0], references, padding_mask=coarsest_first[1]), expected
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"map_sizes": SIZES}, "exactly one place"),
        ({"values": attention_inputs()[1][:1]}, "1 levels, but num_levels is 2"),
        ({"references": np.ones((2, 3, 3), "f")}, "references has shape"),
        ({"padding_mask": np.ones((2, 25), bool)}, "padding_mask has"),
        ({"queries": np.ones((2, 3, 7), "f")}, "the 2 heads divide"),
    ],
)
def test_attention_s_refusals(changes, message):
    good = dict(zip(("queries", "values", "references"), attention_inputs(), strict=True))
    with pytest.raises(ValueError, match=message):
        tf_roi.layers.DeformableAttention(num_heads=2, num_levels=2)(**good | changes)


def test_positions_stay_float32_under_mixed_precision():
    """bfloat16 cannot tell pixel 1001 from 1000."""
    stripes = np.float32(np.arange(2000).reshape(1, 1, -1, 1) % 2)
    with keras_helpers.dtype_policy("mixed_bfloat16"):
        sampled = tf_roi.layers.GridSample(units="pixels")(stripes, np.float32([[[1001, 0]]]))
        attention = tf_roi.layers.DeformableAttention(num_heads=1, num_levels=1, points_per_level=1)
        convolution = tf_roi.layers.DeformConv2D(1, 1, kernel_initializer="ones")
    inputs = np.ones((1, 1, 1), "f"), [stripes], np.float32([[[1000.5 / 2000, 0.5]]])
    attention(*inputs)  # Its one point starts a pixel to the right.
    for layer in (attention.value_proj, attention.output_proj):
        layer.kernel.assign([[1]])
    for found in (sampled, attention(*inputs), convolution(stripes)[:, :, 1001]):
        assert (found.dtype, np.float32(found).item()) == (tf.bfloat16, 1)


def test_a_deformable_convolution_learns_to_move_its_taps():
    """Its window is one pixel, and the target is the neighbour."""
    wave = np.float32(np.sin(np.arange(13) / 2).reshape(1, 1, -1, 1))
    layer = tf_roi.layers.DeformConv2D(1, 1, kernel_initializer="ones", use_mask=False)
    model = keras.Sequential([keras.Input((None, None, 1)), layer])
    keras_helpers.assert_learns(model, [(wave[:, :, :-1], wave[:, :, 1:])])
    assert layer.predictor.bias[1] > 0.5
