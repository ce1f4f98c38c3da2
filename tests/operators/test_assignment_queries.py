"""match_queries against plain costs and SciPy."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.optimize import linear_sum_assignment

import tf_roi
from tests.reference import assignment, detection
from tests.support.helpers import compiled

XYXY = {"box_format": "xyxy"}


def inputs(*leading):
    """Three images, with 5, 3 and no boxes. The second has padding between its boxes."""
    rng = np.random.default_rng(0)

    def boxes(*rows):
        low = rng.random((*rows, 2))
        return np.concatenate([low, low + rng.uniform(0.05, 0.5, low.shape)], -1)

    labels = np.array([[6, 0, 1, 2, 3], [4, -1, 5, 0, -1], [-1] * 5])
    true = np.where(labels[..., None] < 0, np.nan, boxes(3, 5))
    logits = rng.normal(-2, 3, (*leading, 3, 12, 7))
    return [*map(np.float32, (logits, boxes(*leading, 3, 12), true)), labels]


def expected_queries(logits, predicted, boxes, labels, weights, iou_mode, **class_settings):
    real, queries = np.flatnonzero(labels >= 0), np.full(len(labels), -1)
    costs = weights[0] * assignment.class_costs(logits, labels[real], **class_settings)
    costs += weights[1] * np.abs(predicted[:, None] - boxes[real]).sum(-1)
    costs -= weights[2] * detection.overlap(predicted[:, None], boxes[real][None], iou_mode)
    rows, columns = linear_sum_assignment(costs)
    queries[real[columns]] = rows
    return queries


@pytest.mark.parametrize(
    ("weights", "settings"),
    [
        ((2, 5, 2), {"iou_mode": "giou"}),
        ((1, 5, 2), {"iou_mode": "giou", "class_cost": "softmax"}),
        ((0.5, 0.1, 3), {"iou_mode": "ciou", "alpha": 0.6, "gamma": 1.5}),
    ],
)
@pytest.mark.parametrize("groups", [1, 3])
def test_every_layer_image_and_group_is_matched_apart(groups, weights, settings, device):
    logits, predicted, boxes, labels = inputs(2, 3)
    named = dict(zip(("class_weight", "l1_weight", "iou_weight"), weights, strict=True))
    found = tf_roi.match_queries(
        logits, predicted, boxes, labels, groups=groups, **named, **settings, **XYXY
    )
    indices, states = np.zeros((2, 2, 3, 3, 12), int)
    queries = np.zeros((2, 3, 3, groups, 5), int)
    for *place, group in np.ndindex(2, 3, 3, groups):
        place, run = tuple(place), np.arange(12).reshape(groups, -1)[group]
        own = logits[place][run], predicted[place][run], boxes[place[-1]], labels[place[-1]]
        chosen = expected_queries(*own, weights, **settings)
        queries[place][group] = np.where(chosen < 0, -1, run[chosen])
        indices[place][run[chosen[chosen >= 0]]] = np.flatnonzero(chosen >= 0)
        states[place][run[chosen[chosen >= 0]]] = 1
    for own, expected in zip(found, (indices, states, queries.squeeze()), strict=True):
        np.testing.assert_array_equal(own, expected, strict=True)


def test_padded_ragged_and_keras_s_dict_agree():
    logits, predicted, boxes, labels = inputs(2)
    boxes[1], labels[1] = boxes[1, [0, 2, 3, 1, 4]], labels[1, [0, 2, 3, 1, 4]]
    expected = tf_roi.match_queries(logits, predicted, boxes, labels, **XYXY)
    ragged = [tf.RaggedTensor.from_tensor(x, [5, 3, 0]) for x in (boxes, labels)]
    as_dicts = [
        [{"boxes": x, "labels": tf.cast(y, "float32")}] for x, y in [(boxes, labels), ragged]
    ]
    for truth in [ragged, *as_dicts]:
        found = tf_roi.match_queries(logits, predicted, *truth, **XYXY)
        np.testing.assert_equal(list(map(np.asarray, found)), list(map(np.asarray, expected)))


def test_a_query_that_overflowed_is_background():
    logits, predicted, boxes, labels = inputs()
    logits[0, :4], predicted[0, 4:9] = np.nan, np.inf
    found = tf_roi.match_queries(logits, predicted, boxes, labels, **XYXY)
    assert found.states[0].numpy().tolist() == [0] * 9 + [1] * 3


def test_a_bad_label_makes_its_image_ignored_where_nothing_can_raise():
    logits, predicted, boxes, labels = inputs()
    labels[1, 0] = 7

    def match(*tensors):
        return tf_roi.match_queries(*tensors, **XYXY)

    with tf_roi.portable():
        in_stock_ops = match(logits, predicted, boxes, labels)
    for found in (in_stock_ops, compiled(match)(logits, predicted, boxes, labels)):
        assert np.sum(found.states, 1).tolist() == [5, -12, 0]
        assert np.all(found.queries[1] == -1)


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_the_layer_compiles_in_mixed_precision_and_keeps_the_true_boxes_digits(policy):
    logits, predicted, boxes, labels = inputs(6)
    layer = tf_roi.layers.QueryMatcher(dtype=policy, **XYXY)
    halves = [tf.cast(x, layer.compute_dtype) for x in (logits, predicted)]
    found = compiled(lambda *x: layer(*x))(*halves, boxes, labels)
    expected = tf_roi.match_queries(*(tf.cast(x, "float32") for x in halves), boxes, labels, **XYXY)
    np.testing.assert_equal(list(map(np.asarray, found)), list(map(np.asarray, expected)))
    # Each true box is nearest to one query by less than a half type can tell.
    near = np.float32([[[0, 0, 1000, 1000.1], [0, 0, 1000, 1000.2]]])
    found = layer(np.zeros((1, 2, 1), "f"), near, near[:, 1:], np.zeros((1, 1), int))
    assert found.queries.numpy().tolist() == [[1]]


def test_the_function_names_its_layer():
    given = [keras.Input(shape) for shape in [(12, 7), (12, 4), (5, 4), (5,)]]
    with pytest.raises(ValueError, match=r"tf_roi\.layers\.QueryMatcher"):
        tf_roi.match_queries(*given, **XYXY)
