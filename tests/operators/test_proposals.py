"""Anchors, and the proposals that are made of them."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from harness.boxes import pyramid_anchors
from tests.reference import boxes as formats
from tests.support import helpers
from tests.support.programs import XYXY, assert_all_close

pytestmark = pytest.mark.usefixtures("device")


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
