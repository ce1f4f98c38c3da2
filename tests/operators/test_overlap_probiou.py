"""The mode of box_iou that compares Gaussians."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.reference import anchor_free
from tests.reference.boxes import FORMATS, ROTATED_FORMATS, from_xyxy

BOX = np.array([500, 300, 40, 10, 30.0])


def probiou(boxes, others, box_format="center_xywhr_deg_ccw", pairwise=False):
    return tf_roi.box_iou(boxes, others, box_format=box_format, pairwise=pairwise, mode="probiou")


def slope(boxes, others):
    boxes = tf.constant(boxes)
    with tf.GradientTape() as tape:
        tape.watch(boxes)
        found = probiou(boxes, others)
    return tape.gradient(found, boxes).numpy()


@pytest.mark.parametrize("box_format", FORMATS + ROTATED_FORMATS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float64", 1e-12)])
def test_it_is_one_minus_the_hellinger_distance(box_format, dtype, tolerance, device):
    rng = np.random.default_rng(0)
    low, sides = rng.integers(0, 20, (2, 30, 2)), rng.integers(1, 30, (2, 30, 2))
    parts = [low, sides, rng.uniform(-200, 200, (2, 30, 1))]
    a, b = np.concatenate(parts if "xywhr" in box_format else [low, low + sides], -1) * 1.0
    found = probiou(*(from_xyxy(x, box_format).astype(dtype) for x in (a, b)), box_format, True)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, anchor_free.probiou(a[:, None], b), atol=tolerance)


@pytest.mark.parametrize("scale", [2.0**-40, 1, 2.0**50])
def test_float32_keeps_its_digits_for_nearly_equal_boxes_of_any_size(scale):
    steps = 10.0 ** -np.arange(4)[:, None, None] * np.eye(5)
    others, unit = np.float64(np.float32(BOX + steps)), [scale] * 4 + [1]
    found = probiou(np.float32(BOX * unit), np.float32(others * unit))
    np.testing.assert_allclose(found, anchor_free.probiou(BOX, others), atol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_same_rectangle_is_at_rest(dtype):
    same = np.array([BOX, [500, 300, 40, 10, 210], [500, 300, 10, 40, 120]], dtype)
    assert probiou(same, BOX.astype(dtype)).numpy().tolist() == [1, 1, 1]
    assert not slope(same, BOX.astype(dtype)).any()


def test_boxes_that_are_apart_have_a_slope_towards_each_other():
    apart = np.float32([500, 360, 40, 10, 0])
    assert tf_roi.box_iou([apart], [BOX], box_format="center_xywhr_deg_ccw") == 0
    assert slope(apart, np.float32(BOX))[1] < 0


def test_odd_boxes():
    empty = [[500, 300, 0, 10, 0], [0] * 5, [500, 300, -4, -4, 0], [500, 300, 1e-30, 1, 0]]
    odd = np.float32([*empty, [3e38, 0, 1, 1, 0]])
    assert not probiou(odd, np.float32(BOX)).numpy().any()
    assert not slope(odd, np.float32(BOX)).any()
    assert probiou([0.0] * 5, [0.0] * 5) == 0
    assert np.isnan(probiou(np.where(np.eye(5), np.inf, BOX), BOX)).all()


@pytest.mark.parametrize(
    ("shapes", "settings", "message"),
    [
        ([(2, 4), (2, 5)], {}, r"boxes has shape \(2, 4\).*\[..., 5\]"),
        ([(2, 5), (3, 5)], {}, r"others has shape \(3, 5\).*must broadcast"),
        ([(2, 5), (5,)], {"pairwise": True}, r"others has shape \(5,\).*list of boxes"),
        ([(2, 1, 5), (3, 1, 5)], {"pairwise": True}, "must broadcast"),
        ([(6,), (6,)], {"box_format": "xyzxyz"}, "mode is 'probiou'"),
    ],
)
def test_refusals(shapes, settings, message):
    with pytest.raises(ValueError, match=message):
        probiou(*map(np.ones, shapes), **settings)
