"""RoIAlign's values: the conformance cases, worked examples, and every form of input."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases import numbers
from tests.cases.roi_align import MODES, streamed_cases
from tests.support import helpers
from tests.support.helpers import ramp

pytestmark = pytest.mark.usefixtures("device")


def align(features, box, output_size, **settings):
    return tf_roi.roi_align(features, [box], output_size, box_format="xyxy", **settings).numpy()


@pytest.mark.vector_loops
@pytest.mark.parametrize("name", streamed_cases())
def test_results_larger_than_the_cache(name):
    helpers.conforms(streamed_cases()[name])


@pytest.mark.parametrize(
    ("features", "box", "size", "settings", "expected"),
    [
        pytest.param(
            ramp(4, 4), [0, 0, 4, 4], 4, {"sampling_ratio": 1}, range(16), id="half_pixel"
        ),
        pytest.param(
            ramp(4, 4), [1, 1, 3, 3], 2, {"sampling_ratio": 2}, [5, 6, 9, 10], id="centres"
        ),
        pytest.param(
            ramp(5, 5), [1, 1, 3, 3], 1, {"sampling_ratio": 1, "mode": "max"}, [9], id="max"
        ),
        pytest.param(
            ramp(5, 5),
            [1, 1, 3, 3],
            1,
            {"sampling_ratio": 1, "mode": "onnx_max"},
            [3],
            id="onnx_max",
        ),
        pytest.param(ramp(2, 6), [4, 0, 6, 2], 1, {}, [7.5], id="axes"),
        pytest.param(ramp(4, 4), [3, 0, 1, 4], 2, {}, [0, 0, 0, 0], id="inverted_adaptive"),
        pytest.param(
            ramp(1, 4), [4, 0, 0, 1], (1, 4), {"sampling_ratio": 1}, [3, 2, 1, 0], id="mirrored"
        ),
        pytest.param(
            ramp(1, 2) + 1, [-2, 0, 4, 1], (1, 6), {}, [0, 1, 1, 2, 2, 0], id="exact_borders"
        ),
    ],
)
def test_worked_example(features, box, size, settings, expected):
    assert align(features, box, size, **settings).ravel().tolist() == list(expected)


@pytest.mark.parametrize("mode", MODES)
def test_samples_off_the_map_read_nothing(mode):
    assert not align(np.full((1, 3, 3, 2), np.nan), [10, 10, 14, 14], 2, mode=mode).any()


def test_infinite_neighbour_without_weight_stays_out():
    features = ramp(4, 4)
    features[0, 2, 2] = np.inf
    np.testing.assert_array_equal(align(features, [0, 0, 4, 4], 4), features)


@pytest.mark.vector_loops
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("channels", [1, 32])
def test_half_types_round_to_nearest_even(dtype, channels):
    """Every bit pattern is copied unchanged, and the mean of neighbours is rounded correctly."""
    half = tf.as_dtype(dtype).as_numpy_dtype
    values = np.arange(2**16, dtype=np.uint16).view(half)
    with np.errstate(invalid="ignore"):
        wide = values.astype(np.float64)
    tiny = (np.abs(wide) < 2.0**-120) & (wide != 0)  # TensorFlow flushes float32 subnormals.
    values, wide = values[~tiny], wide[~tiny]
    pairs = np.stack([values, values, values, np.roll(values, 1)]).reshape(2, 2, -1)
    pairs = pairs.transpose(0, 2, 1).reshape(-1, 1, 2, 1).repeat(channels, axis=3)
    boxes = np.tile(np.float32([0, 0, 2, 1]), (len(pairs), 1, 1))
    crops = tf_roi.roi_align(pairs, boxes, 1, box_format="xyxy").numpy()
    with np.errstate(invalid="ignore"):
        means = np.concatenate([wide, (wide + np.roll(wide, 1)) / 2]).astype(half)
        expected = np.broadcast_to(means.astype(np.float32)[:, None], (len(means), channels))
        np.testing.assert_array_equal(crops.astype(np.float32).reshape(-1, channels), expected)


@pytest.mark.parametrize("edge", [1e9, 1e18])
def test_huge_box(edge):
    features = np.ones((1, 5, 6, 1), np.float32)
    # The samples are 1 apart from 0, so 6 by 7 of them are on the map.
    np.testing.assert_allclose(align(features, [0, 0, edge, edge], 1), 42 / edge**2, rtol=1e-5)
    assert align(features, [-edge, -edge, edge, edge], 1, mode="max") == 1


def test_box_whose_size_overflows_float32():
    box = [-3e38, -3e38, 3e38, 3e38]
    assert align(ramp(2, 2) + 1, box, 1).item() == 0
    assert align(ramp(2, 2) * 0 + 1, box, 1, mode="max").item() == 1


def test_adaptive_count_follows_float32():
    """7 bins of 70 * 0.1 pixels take one sample each; a fused or wider product makes it two."""
    features = np.random.default_rng(0).standard_normal((1, 9, 9, 1)).astype(np.float32)
    settings = {"spatial_scale": 0.1}
    np.testing.assert_array_equal(
        align(features, [3, 3, 73, 73], 7, **settings),
        align(features, [3, 3, 73, 73], 7, sampling_ratio=1, **settings),
    )


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        tf.Variable,
        lambda array: array[..., ::-1].copy()[..., ::-1],
        lambda array: array.astype(np.float64),
        lambda array: array.astype(np.longdouble),
        lambda array: array.astype(">f4"),
    ],
)
def test_anything_that_tensorflow_converts(convert):
    boxes = convert(np.float32([[1, 1, 3, 3]]))
    crops = tf_roi.roi_align(convert(ramp(4, 4)), boxes, np.int64(2), box_format="XYXY")
    assert crops.numpy().ravel().tolist() == [5, 6, 9, 10]


@pytest.mark.parametrize("integer", [np.uint8, np.int16, np.int32, np.int64])
def test_integer_boxes_and_indices(integer):
    boxes, indices = np.array([[1, 1, 3, 3]], integer), np.zeros(1, integer)
    crops = tf_roi.roi_align(ramp(4, 4), boxes, 2, box_format="xyxy", box_indices=indices)
    assert crops.numpy().ravel().tolist() == [5, 6, 9, 10]


@pytest.mark.parametrize("ragged_rank", [1, 2])
@pytest.mark.parametrize("wrap", [lambda function: function, tf.function])
def test_ragged_boxes(ragged_rank, wrap):
    features = np.concatenate([ramp(4, 4), ramp(4, 4), -ramp(4, 4)])
    rows = [[[1.0, 1, 3, 3], [0, 0, 1, 1]], [], [[1, 1, 3, 3]]]
    crops = wrap(lambda boxes: tf_roi.roi_align(features, boxes, 1, box_format="xyxy"))(
        tf.ragged.constant(rows, ragged_rank=ragged_rank)
    )
    assert crops.shape.as_list() == [3, None, 1, 1, 1]
    assert crops[:, :, 0, 0, 0].to_list() == [[7.5, 0], [], [-7.5]]


def chosen_levels(boxes, strides, box_format="xyxy", **arguments):
    """The stride that each box is read from."""
    maps = tf.nest.map_structure(lambda s: np.full((1, 1024 // s, 1024 // s, 1), s * 1.0), strides)
    crops = tf_roi.multilevel_roi_align(
        maps, boxes, 1, box_format=box_format, strides=strides, sampling_ratio=1, **arguments
    )
    return (
        (crops.values if isinstance(crops, tf.RaggedTensor) else crops)
        .numpy()
        .ravel()
        .round()
        .tolist()
    )


@pytest.mark.parametrize("strides", [[4, 8, 16, 32], [32, 4, 16, 8], {5: 32, 2: 4, 3: 8, 4: 16}])
def test_level_thresholds_are_exact(strides):
    boxes = [[0, 0, side, side] for side in (1, 111.99, 112, 223.99, 224, 447.99, 448, 1000)]
    assert chosen_levels(boxes, strides) == [4, 4, 8, 8, 16, 16, 32, 32]


def test_stated_size_is_not_rounded_through_the_edges():
    boxes = [[x, x, 224, 224] for x in np.linspace(120, 300, 50)]
    assert set(chosen_levels(boxes, [8, 16], "center_xywh")) == {16}


def test_levels_override_the_rule():
    boxes = [[0.0, 0, 8, 8]] * 2
    assert chosen_levels(boxes, [16, 4], levels=[0, 1]) == [16, 4]
    assert chosen_levels(boxes, {"a": 16, "b": 4}, levels=[0, 1]) == [4, 16]
    ragged = tf.ragged.constant([boxes], ragged_rank=1)
    assert chosen_levels(ragged, [4, 16], levels=tf.ragged.constant([[1, 0]])) == [16, 4]


@pytest.mark.parametrize(
    ("features", "boxes", "extra", "expected"),
    [
        ([None, None, None, 8], [None, None, 4], {}, [None, None, 3, 2, 8]),
        ([2, None, None, None], [None, 9, None], {}, [2, 9, 3, 2, None]),
        (None, [None, 5], {}, [None, 3, 2, None]),
        (None, None, {"box_indices": [6]}, [6, 3, 2, None]),
        (None, [None, 9, 4], {"boxes_per_image": [2]}, [2, 9, 3, 2, None]),
        ([1, 5, 5, 8], None, {}, None),
    ],
)
def test_static_shapes(features, boxes, extra, expected):
    def shapes(features, boxes, extra):
        crops = tf_roi.roi_align(features, boxes, (3, 2), box_format="xyxy", **extra)
        return crops, tf.gradients(crops, features)[0]

    specs = {name: tf.TensorSpec(shape, tf.int32) for name, shape in extra.items()}
    traced = tf.function(shapes).get_concrete_function(
        tf.TensorSpec(features), tf.TensorSpec(boxes), specs
    )
    crops, gradient = traced.structured_outputs
    assert crops.shape == tf.TensorShape(expected)
    assert gradient.shape == tf.TensorShape(features)


@pytest.mark.parametrize("channels_first", [False, True])
def test_results_large_enough_to_bypass_the_cache(channels_first):
    """The same as small results, which the conformance cases check."""
    rng = np.random.default_rng(0)
    axis, layout = (1, "channels_first") if channels_first else (3, "channels_last")
    features = np.moveaxis(rng.standard_normal((1, 130, 130, 256), np.float32), 3, axis)
    boxes = np.float32(np.sort(rng.uniform(0, 130, (400, 2, 2)), axis=1).reshape(-1, 4))

    def both_ways(features):
        features = tf.constant(features)
        with tf.GradientTape() as tape:
            tape.watch(features)
            crops = tf_roi.roi_align(
                features, boxes, 7, box_format="xyxy", sampling_ratio=2, data_format=layout
            )
        return crops.numpy(), tape.gradient(crops, features, crops).numpy()

    parts = [both_ways(part) for part in np.split(features, 8, axis)]
    for whole, pieces in zip(both_ways(features), zip(*parts, strict=True), strict=True):
        numbers.assert_close(whole, np.concatenate(pieces, axis), "float32")
