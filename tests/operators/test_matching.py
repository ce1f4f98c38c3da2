"""Matching beyond its conformance cases, and sampling the matches."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases import matching, rotated
from tests.records.matching import spoilt_case
from tests.reference import detection as reference
from tests.support import helpers
from tests.support.programs import XYXY, assert_all_close

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.vector_loops
def test_many_runs_of_anchors_and_many_images():
    helpers.conforms(matching.crowd(11, 20_000, 9, 100))


@pytest.mark.vector_loops
def test_volumes_that_are_spread_along_z():
    rng = np.random.default_rng(0)
    anchors, boxes = (rotated.random_cuboids(rng, x, 2) for x in [(700,), (2, 40)])
    anchors[:, 2::3] += np.arange(700)[:, None]
    boxes[..., 2::3] += rng.integers(0, 700, (2, 40, 1))
    helpers.conforms(matching.MatchCase(anchors, boxes, box_format="xyzxyz"))


def test_ragged_rows_and_keras_s_dict():
    case, counts = matching.crowd(2, 50, 6, 9), [4, 0]

    def match(anchors, boxes, **more):
        return tf_roi.match_boxes(anchors, boxes, thresholds=0.3, **more, **XYXY)

    expected = match(case.anchors, case.boxes, boxes_per_image=counts)
    rows = tf.RaggedTensor.from_tensor(case.boxes, counts)
    labels = tf.ones_like(rows[..., 0], tf.int32)
    padded = {"boxes": case.boxes, "labels": labels.to_tensor(-1, shape=[2, 6])}
    for boxes in (rows, padded, {"boxes": rows, "labels": labels}):
        assert_all_close(match(case.anchors, boxes), expected, 0)
    assert match(rows, rows).states.numpy()[1].tolist() == [-1] * 4


def test_bad_input_in_stock_ops_gives_nan():
    case, is_bad = spoilt_case()
    with tf_roi.portable():
        _, states, ious = helpers.run_case(case)
    assert np.isnan(ious).tolist() == is_bad
    assert set(states.numpy()[np.isnan(ious)]) == {-1}


STATES = np.array([[1] * 10 + [-1] * 5 + [0] * 25, [0, 1] + [-1] * 38, [1] * 40])


def test_samples_keep_to_their_shares():
    indices, states, counts = tf_roi.sample_matches(STATES, 16, seed=[3, 4], max_object_share=0.25)
    assert counts.numpy().tolist() == [16, 2, 4]
    assert states.numpy().tolist() == [[1] * 4 + [0] * 12, [1, 0] + [-1] * 14, [1] * 4 + [-1] * 12]
    for own, rows, marks, count in zip(
        STATES, indices.numpy(), states.numpy(), counts, strict=True
    ):
        assert len(set(rows[:count])) == count
        assert own[rows[:count]].tolist() == marks[:count].tolist()
        assert not rows[count:].any()


@pytest.mark.parametrize("varies", ["first", "second", "image"])
def test_samples_are_uniform_in_pairs(varies):
    """Pearson's statistic over the 380 ordered pairs of 20 anchors: 379, give or take 28."""

    def draw(images, seed):
        return tf_roi.sample_matches(tf.zeros([images, 20], tf.int64), 2, seed=seed).indices

    @tf.function(autograph=False)
    def each_seed(seeds):
        return tf.map_fn(lambda seed: draw(1, seed)[0], seeds, fn_output_signature=tf.int64)

    seeds = tf.constant([[i, 7][:: 1 if varies == "first" else -1] for i in range(3000)])
    pairs = (draw(3000, [0, 0]) if varies == "image" else each_seed(seeds)).numpy()
    seen = np.bincount(pairs @ [20, 1], minlength=400)[~np.eye(20, dtype=bool).ravel()]
    assert 270 < np.sum((seen - seen.mean()) ** 2 / seen.mean()) < 490


def test_every_order_of_six_anchors_is_as_likely():
    """Pearson's statistic over the 720 orders: 719, give or take 38."""
    orders = tf_roi.sample_matches(tf.zeros([200_000, 6], tf.int64), 6, seed=[0, 1]).indices
    _, seen = np.unique(orders.numpy() @ 6 ** np.arange(6), return_counts=True)
    assert len(seen) == 720
    assert 570 < np.sum((seen - seen.mean()) ** 2 / seen.mean()) < 870


@pytest.mark.parametrize("images", [1, 3])
def test_many_anchors_give_the_reference_s_draw(images):
    """Threads share one image's anchors. Among so many, some lots are equal in float32."""
    states = np.random.default_rng(0).choice([-1, 0, 0, 0, 2], (images, 60_000))
    for count in (64, 40_000):
        expected = reference.sample_matches(states, count, [-3, 2**40])
        assert_all_close(
            list(tf_roi.sample_matches(states, count, seed=[-3, 2**40])), list(expected), 0
        )


def test_xla_s_padding_is_not_drawn():
    def draw(states):
        real = tf.boolean_mask(states, states[0] >= 0, axis=1)
        return tf_roi.sample_matches(real, 40, seed=[0, 1])

    assert_all_close(helpers.compiled(draw)(STATES), draw(STATES), 0)


def test_any_class_is_an_object():
    indices, states, _ = tf_roi.sample_matches([[3, 0, -1, 7, 1, 0, 0, 0]], 6, seed=[0, 1])
    assert set(indices[states == 1].numpy()) == {0, 3, 4}


def test_a_seed_gives_one_draw_and_the_layer_a_new_one_each_time():
    def draw(seed):
        return tf_roi.sample_matches(STATES, 16, seed=seed)

    assert_all_close(helpers.compiled(draw)(tf.constant([-5, 9])), draw([-5, 9]), 0)
    states = keras.Input((40,), dtype="int64")
    model = keras.Model(states, tf_roi.layers.MatchSampler(16, seed=0)(states).indices)
    model.compile(jit_compile=True)
    assert np.any(model.predict_on_batch(STATES) != model.predict_on_batch(STATES))
