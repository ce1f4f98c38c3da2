"""Matching beyond its conformance cases, and the functions around it: anchors and sampling."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from harness.boxes import pyramid_anchors
from tests.cases import matching, rotated
from tests.records.matching import spoilt_case
from tests.reference import boxes as formats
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


@pytest.mark.parametrize("box_format", formats.ALL_FORMATS)
def test_anchors_are_detectron2_s(box_format):
    strides = {f"p{level}": 2**level for level in range(2, 7)}
    anchors = tf_roi.make_anchors(
        {key: (128 // stride, 192 // stride) for key, stride in strides.items()},
        box_format=box_format,
        strides=strides,
        sizes={key: 8 * stride for key, stride in strides.items()},
        offset=0,
    )
    expected = formats.from_xyxy(pyramid_anchors((128, 192)), box_format, 128, 192)
    np.testing.assert_allclose(np.concatenate(list(anchors.values())), expected, 1e-6, 1e-5)


@pytest.mark.parametrize("box_format", formats.ALL_FORMATS)
def test_proposals_are_the_same_in_every_format(box_format):
    rng = np.random.default_rng(0)
    deltas, scores = rng.normal(0, 0.3, (2, 60, 4)), rng.random((2, 60))

    def propose(box_format):
        anchors = tf_roi.make_anchors([(4, 5)], box_format=box_format, strides=[8], sizes=[16])
        own = deltas[..., [1, 0, 3, 2]] if box_format.endswith(("yxyx", "yxhw")) else deltas
        return tf_roi.propose_boxes(
            anchors, [own], [scores], (32, 40), 50, box_format=box_format, min_size=9
        )

    expected = propose("xyxy")
    assert 5 < expected.counts[0] < 50
    boxes = formats.from_xyxy(expected.boxes.numpy(), box_format, 32, 40)
    assert_all_close(propose(box_format), expected._replace(boxes=boxes))


def _anchors_of(size):
    return tf_roi.make_anchors([size], strides=[8], sizes=[16], **XYXY)[0]


@pytest.mark.parametrize("size", [(70_000, 1), (2**32 + 3, 1), (-1, 2), (65_536, 65_536)])
def test_limits_of_anchors_hold_for_tensors(size):
    size = tf.constant(size, tf.int64)
    with pytest.raises(ValueError, match=r"map_sizes holds.*65536.*at most \d+ pixels"):
        _anchors_of(size)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"map_sizes holds.*65536"):
        tf.function(_anchors_of)(size)
    with pytest.raises(tf.errors.InvalidArgumentError):
        helpers.compiled(_anchors_of)(size)


@pytest.mark.parametrize("keys", [(4, 8, 16), ("p9", "p10", "p11"), ("fine", "middle", "coarse")])
def test_a_dict_s_levels_count_from_the_finest(keys):
    def by_level(values):
        return dict(zip(keys, values, strict=True))

    sizes, strides = by_level([(4, 4), (2, 2), (1, 1)]), by_level([4, 8, 16])
    anchors = tf_roi.make_anchors(sizes, strides=strides, sizes=strides, aspect_ratios=[1], **XYXY)
    deltas = {key: tf.zeros([1, *x.shape]) for key, x in anchors.items()}
    scores = {key: tf.one_hot([0], len(x)) / strides[key] for key, x in anchors.items()}
    layer = tf_roi.layers.BoxProposer(3, **XYXY)
    specs = tf.nest.map_structure(
        lambda x: tf.TensorSpec([None] * len(x.shape)), (anchors, deltas, scores)
    )
    traced = tf.function(lambda *x: layer(*x, image_size=(16, 16)), specs, autograph=False)
    for found in (
        tf_roi.propose_boxes(anchors, deltas, scores, (16, 16), 3, **XYXY),
        layer(anchors, deltas, scores, image_size=(16, 16)),
        traced(anchors, deltas, scores),
    ):
        assert found.labels.numpy().tolist() == [[0, 1, 2]]


def test_proposals_from_channels_first():
    maps = np.random.default_rng(0).normal(0, 0.3, (1, 4, 5, 15)).astype("f")
    given = [maps[..., :12], maps[..., 12:], np.zeros((1, 30, 40, 3), "f")]

    def propose(deltas, scores, images, **layout):
        layer = tf_roi.layers.BoxProposer(9, **layout, **XYXY)
        return layer([_anchors_of((4, 5))], [deltas], [scores], like=images)

    found = propose(*(np.moveaxis(x, 3, 1) for x in given), data_format="channels_first")
    assert_all_close(found, propose(*given), 0)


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
    draw = tf.function(
        lambda x, seed: tf_roi.sample_matches(x, 2, seed=seed).indices, autograph=False
    )
    if varies == "image":
        pairs = draw(tf.zeros([3000, 20], tf.int64), [0, 0]).numpy()
    else:
        seeds = tf.constant([[i, 7][:: 1 if varies == "first" else -1] for i in range(3000)])
        pairs = np.concatenate([draw(tf.zeros([1, 20], tf.int64), x) for x in tf.unstack(seeds)])
    seen = np.bincount(pairs @ [20, 1], minlength=400)[~np.eye(20, dtype=bool).ravel()]
    assert 270 < np.sum((seen - seen.mean()) ** 2 / seen.mean()) < 490


def test_every_order_of_six_anchors_is_as_likely():
    """Pearson's statistic over the 720 orders: 719, give or take 38."""
    orders = tf_roi.sample_matches(tf.zeros([200_000, 6], tf.int64), 6, seed=[0, 1]).indices
    _, seen = np.unique(orders.numpy() @ 6 ** np.arange(6), return_counts=True)
    assert len(seen) == 720
    assert 570 < np.sum((seen - seen.mean()) ** 2 / seen.mean()) < 870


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
