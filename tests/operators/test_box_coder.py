"""Box coding: values, accuracy, ragged input, derivatives, bad input and the layers."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases.box_coder import random_boxes
from tests.support import derivatives, helpers, keras_helpers
from tf_roi.layers import BoxDecoder, BoxEncoder

pytestmark = pytest.mark.usefixtures("device")
RNG = np.random.default_rng(0)
XYXY = {"box_format": "xyxy"}


def test_decoding_is_capped():
    [[x1, _, x2, _]] = tf_roi.decode_boxes([[0, 0, 100, 0]], [[0, 0, 16, 16]], **XYXY).numpy()
    assert x2 - x1 == pytest.approx(1000, rel=1e-6)


@pytest.mark.parametrize("pixel_offset", [0, 1])
@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "center_yxhw"])
def test_decoding_inverts_encoding(pixel_offset, box_format):
    settings = {"box_format": box_format, "pixel_offset": pixel_offset}
    deltas = tf_roi.encode_boxes([0, 0, 9, 9], [2, 1, 6, 20], **settings)
    np.testing.assert_allclose(
        tf_roi.decode_boxes(deltas, [2, 1, 6, 20], **settings), [0, 0, 9, 9], atol=4e-6
    )


@pytest.mark.vector_loops
@pytest.mark.parametrize(
    ("function", "exact", "values"),
    [
        (
            lambda *x: tf_roi.decode_boxes(*x, box_format="xywh", max_log_scale=None),
            np.exp,
            np.r_[np.linspace(-87, 88.7, 400_001), np.linspace(-1, 1, 400_001)],
        ),
        (
            lambda *x: tf_roi.encode_boxes(*x, box_format="xywh"),
            np.log,
            np.r_[np.geomspace(2e-8, 3e38, 400_001), np.linspace(0.5, 2, 400_001)],
        ),
    ],
    ids=["exp", "log"],
)
def test_within_two_ulp(function, exact, values):
    values = np.float32(values)
    found = function(values[:, None] * np.float32([0, 0, 1, 1]), [0, 0, 1, 1]).numpy()[:, 2]
    expected = exact(np.float64(values))
    assert (np.abs(found - expected) / np.spacing(np.abs(np.float32(expected)))).max() <= 2


def test_uncapped_decoding_overflows_as_arithmetic_does():
    boxes = tf_roi.decode_boxes(
        [0, 0, 89, -200], [0, 0, 1, 1], box_format="xywh", max_log_scale=None
    )
    assert boxes.numpy()[2:].tolist() == [np.inf, 0]


@pytest.mark.parametrize(
    ("rows", "anchors", "expected"),
    [
        ("float16", "int32", "float32"),
        ("bfloat16", "float32", "float32"),
        ("float32", "float64", "float64"),
    ],
)
def test_result_type(rows, anchors, expected):
    boxes = tf_roi.decode_boxes(
        helpers.tensor([1, 0, 0, 0], rows), helpers.tensor([0, 0, 4, 4], anchors), **XYXY
    )
    assert (boxes.dtype, boxes.numpy().tolist()) == (expected, [4, 0, 8, 4])


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function(autograph=False)])
@pytest.mark.parametrize(
    ("anchors_shape", "pairwise"),
    [((), False), ((1,), False), ((3, 1), False), (None, False), ((5,), True), ((3, 5), True)],
)
def test_ragged(anchors_shape, pairwise, wrap):
    rows = tf.RaggedTensor.from_row_lengths(random_boxes(RNG, (3,)), [2, 0, 1])
    is_ragged = anchors_shape is None
    anchors = random_boxes(RNG, (3,) if is_ragged else anchors_shape)
    anchors = rows.with_values(anchors) if is_ragged else tf.constant(anchors)

    def encode(rows, anchors):
        return tf_roi.encode_boxes(rows, anchors, variance=anchors + 20, pairwise=pairwise, **XYXY)

    result = wrap(encode)(rows, anchors)
    for image in range(3):
        own = anchors[image] if anchors.shape.rank == 3 else anchors
        np.testing.assert_array_equal(result[image], encode(rows[image], own))


def test_ragged_deltas_for_each_class():
    deltas = tf.RaggedTensor.from_row_lengths(RNG.standard_normal((3, 5, 4)), [1, 2])
    anchors = deltas.with_values(random_boxes(RNG, (3, 1)))
    expected = tf_roi.decode_boxes(deltas.values, anchors.values, **XYXY)
    np.testing.assert_array_equal(tf_roi.decode_boxes(deltas, anchors, **XYXY).values, expected)


def test_ragged_rows_are_not_matched_with_a_flat_list():
    rows = tf.RaggedTensor.from_row_lengths(random_boxes(RNG, (3,)), [2, 1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="anchors must broadcast"):
        tf_roi.encode_boxes(rows, rows.values, **XYXY)
    with pytest.raises(tf.errors.InvalidArgumentError, match="one entry for each box"):
        tf_roi.encode_boxes(rows, tf.RaggedTensor.from_row_lengths(rows.values, [1, 2]), **XYXY)


def of_all_inputs(function, anchors_shape, **settings):
    """A function of one tensor of small changes to the rows, the anchors and the variance."""
    shapes = [(2, 1, 4), anchors_shape, anchors_shape]
    sizes = [int(np.prod(shape)) for shape in shapes]

    def changed(point):
        rows, anchors, variance = map(tf.reshape, tf.split(point, sizes), shapes)
        box = np.float64([0, 0, 1.5, 1])
        return function(rows + box, anchors + box, variance=variance + 1, **settings)

    return changed, tf.constant(np.random.default_rng(0).uniform(-0.2, 0.2, sum(sizes)))


@pytest.mark.parametrize("check", derivatives.CHECKS)
@pytest.mark.parametrize("function", [tf_roi.encode_boxes, tf_roi.decode_boxes])
def test_derivatives(function, check):
    scaled, point = of_all_inputs(function, (4,), **XYXY)
    check(lambda x: scaled(x) / 8, point)


@pytest.mark.parametrize("wrap", [lambda function: function, helpers.with_unknown_shapes])
@pytest.mark.parametrize(
    ("function", "anchors_shape", "settings"),
    [
        (tf_roi.encode_boxes, (3, 4), {"box_format": "xywh", "pairwise": True}),
        (tf_roi.encode_boxes, (4,), {"box_format": "rel_center_yxhw", "pixel_offset": 1}),
        (tf_roi.decode_boxes, (2, 2, 4), {"box_format": "center_xywh", "pairwise": True}),
        (tf_roi.decode_boxes, (2, 1, 3, 4), {"box_format": "xywh", "pixel_offset": 1}),
        (tf_roi.decode_boxes, (2, 1, 4), {"box_format": "yxyx", "max_log_scale": 1.2}),
    ],
)
def test_gradient_in_other_settings(function, anchors_shape, settings, wrap):
    def code(rows, anchors, variance, **settings):
        return wrap(lambda r, a, v: function(r, a, variance=v, **settings))(rows, anchors, variance)

    changed, point = of_all_inputs(code, anchors_shape, **settings)
    direction = RNG.standard_normal(point.shape)
    numeric = np.sum(
        np.sin(changed(point + 1e-6 * direction)) - np.sin(changed(point - 1e-6 * direction))
    )
    assert np.dot(derivatives.gradient_of(changed)(point), direction) == pytest.approx(
        numeric / 2e-6, 1e-6
    )


def test_gradient_of_zero_padding_is_finite():
    both = tf.Variable(tf.zeros([2, 4]))
    with tf.GradientTape() as tape:
        deltas = tf_roi.encode_boxes(both[0], both[1], **XYXY)
    assert np.isfinite(tape.gradient(deltas, both)).all()


@pytest.mark.parametrize(
    ("rows", "anchors", "pairwise", "expected"),
    [
        ([None, 9, None], [9, 4], False, [None, 9, 4]),
        ([None, 1, 4], [5, None, 4], False, [5, None, 4]),
        ([2, None, 4], [7, 4], True, [2, None, 7, 4]),
        (None, [7, 4], True, None),
    ],
)
def test_static_shapes(rows, anchors, pairwise, expected):
    traced = tf.function(lambda *x: tf_roi.encode_boxes(*x, pairwise=pairwise, **XYXY))
    result = traced.get_concrete_function(tf.TensorSpec(rows), tf.TensorSpec(anchors))
    assert result.structured_outputs.shape == tf.TensorShape(expected)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"deltas": np.ones((2, 3))}, ValueError, r"deltas has shape \[2, 3\]"),
        ({"anchors": 1.0}, ValueError, r"anchors has shape \[\]"),
        ({"anchors": np.ones((3, 4))}, ValueError, "must broadcast.*pairwise=True"),
        ({"anchors": np.ones(4), "pairwise": True}, ValueError, "with pairwise=True"),
        ({"variance": [1, 1]}, ValueError, "four numbers"),
        ({"variance": []}, ValueError, "four numbers"),
        ({"variance": [1, 0, 1, 1]}, ValueError, r"variance\[1\] is 0"),
        ({"variance": np.ones((3, 4))}, ValueError, "shaped like anchors"),
        ({"variance": np.ones((3, 2, 4))}, ValueError, "shaped like anchors"),
        ({"pixel_offset": 2}, ValueError, "pixel_offset is 2"),
        ({"max_log_scale": np.nan}, ValueError, "max_log_scale is nan"),
        ({"box_format": "ltrb"}, ValueError, "box_format is 'ltrb'"),
        ({"anchors": np.ones((2, 4), bool)}, TypeError, "anchors has type bool"),
        (
            {"deltas": np.ones([2, 1] * 5 + [4]), "anchors": np.ones([1, 2] * 5 + [4])},
            ValueError,
            "more than 8",
        ),
        (
            {
                "deltas": np.ones((2**20, 4), "f"),
                "anchors": np.ones((2**20, 4), "f"),
                "pairwise": True,
            },
            tf.errors.ResourceExhaustedError,
            None,
        ),
    ],
)
def test_bad_input(changes, error, message):
    with pytest.raises(error, match=message):
        tf_roi.decode_boxes(
            **{"deltas": np.ones((2, 4)), "anchors": np.ones((2, 4))} | XYXY | changes
        )


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16"])
def test_ssd_head_trains_through_the_coder_and_reloads(policy, tmp_path):
    keras.utils.set_random_seed(0)
    settings = {"box_format": "yxyx", "variance": (0.1, 0.1, 0.2, 0.2)}
    with keras_helpers.dtype_policy(policy):
        features, anchors, truth = (keras.Input((None, size)) for size in (3, 4, 4))
        boxes = BoxDecoder(max_log_scale=None, **settings)(keras.layers.Dense(4)(features), anchors)
        model = keras.Model([features, anchors, truth], BoxEncoder(**settings)(boxes, truth))
    priors = np.float32(random_boxes(RNG, (2, 9)))
    inputs = (
        np.float32(RNG.random((2, 9, 3))),
        priors,
        priors + np.tile(priors[..., 2:] - priors[..., :2], 2) / 8,
    )
    keras_helpers.assert_learns(model, [(inputs, np.zeros((2, 9, 4), np.float32))])
    assert model(inputs).dtype == "float32"
    if policy == "float32":
        keras_helpers.assert_reloads(model, inputs, tmp_path)


def test_variance_in_the_call_replaces_the_constructor_s():
    layer = BoxEncoder(variance=[0.5] * 4, **XYXY)
    inputs = np.float32([[1, 0, 3, 2]]), np.float32([[0, 0, 2, 2]])
    assert layer(*inputs)[0, 0] == 1
    assert layer(*inputs, variance=np.full((1, 4), 0.25, "f"))[0, 0] == 2
