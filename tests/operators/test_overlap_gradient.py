"""The gradient of the IoU of rotated boxes and of volumes, where formulas tie."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases import rotated
from tests.reference import boxes as formats
from tests.reference import detection
from tests.support import derivatives

pytestmark = pytest.mark.usefixtures("device")
each_form = pytest.mark.parametrize("form", [contextlib.nullcontext, tf_roi.portable])


def slopes(boxes, others, **settings):
    pair = [tf.constant(boxes), tf.constant(others)]
    with tf.GradientTape() as tape:
        tape.watch(pair)
        overlaps = tf_roi.box_iou(*pair, pairwise=False, **settings)
    return np.array(tape.gradient(overlaps, pair))


@each_form
def test_half_turned_box_across_another(form):
    with form():
        found = slopes(
            *np.float64([[0, 0, 4, 2, 0], [0, 0, 1, 6, np.pi]]), box_format="center_xywhr_rad_cw"
        )
    np.testing.assert_allclose(found[1, 2], 1 / 9)


@each_form
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("box_format", formats.ROTATED_FORMATS)
def test_boxes_at_right_angles(form, dtype, box_format):
    rng = np.random.default_rng(0)
    a, b = (rotated.random_boxes(rng, (400,), 10) for _ in "ab")
    a[:200, 4] = rng.integers(-2, 3, 200) * 90
    b[:, 4] = a[:, 4] + rng.integers(-2, 3, 400) * 90
    units = np.eye(5)
    expected = [
        detection.overlap(a, b + step, "iou") - detection.overlap(a, b - step, "iou")
        for step in 1e-6 * units
    ]
    with form():
        given = (formats.from_xyxy(x, box_format).astype(dtype) for x in (a, b))
        found = slopes(*given, box_format=box_format)[1] @ formats.from_xyxy(units, box_format)
    assert found.any(1).mean() > 0.2
    np.testing.assert_allclose(found, np.transpose(expected) / 2e-6, 0, 1e-5)


@each_form
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("box_format", formats.ROTATED_FORMATS + formats.VOLUME_FORMATS)
def test_equal_boxes_are_at_rest(form, dtype, box_format):
    rng = np.random.default_rng(0)
    if box_format in formats.VOLUME_FORMATS:
        boxes = others = rotated.random_cuboids(rng, (50,))
    else:
        boxes = np.vstack([[5, 5, 4, 2, 3], rotated.random_boxes(rng, (48,)), [1, 2, 3, 4, 0]])
        others = np.vstack([boxes[:-1], [1, 2, 4, 3, 270]])
    with form():
        given = (formats.from_xyxy(x, box_format).astype(dtype) for x in (boxes, others))
        np.testing.assert_allclose(slopes(*given, box_format=box_format), 0, 0, 1e-6)


@each_form
@pytest.mark.parametrize("angle", [0, 30, 90])
def test_boxes_that_only_touch_do_not_pull(form, angle):
    x, y = 3 * np.cos(np.radians(angle)), -3 * np.sin(np.radians(angle))
    pair = np.float64([[0, 0, 4, 2, angle], [x, y, 1, 2, angle + 90]])
    with form():
        found = slopes(
            *formats.from_xyxy(pair, "center_xywhr_rad_cw"), box_format="center_xywhr_rad_cw"
        )
    np.testing.assert_allclose(found, 0, 0, 1e-12)


@derivatives.each_joint_check
@pytest.mark.parametrize(
    ("form", "box_format", "pairwise", "boxes"),
    [
        (contextlib.nullcontext, "center_xywhr_rad_cw", True, [[0, 0, 4, 2, 0.3], [1, 0, 2, 5, 2]]),
        (tf_roi.portable, "center_xywhr_deg_ccw", False, [[0, 0, 4, 2, 0], [1, 0.2, 2, 5, 90]]),
        (contextlib.nullcontext, "zyxzyx", False, [[0, 0, 0, 3, 4, 5], [1, -1, 2, 4, 2, 3]]),
    ],
)
def test_higher_derivatives(check, form, box_format, pairwise, boxes):
    def measure(boxes):
        others = boxes[::-1] * np.float64([1.13] * 4 + [1] * (boxes.shape[1] - 4))
        return tf_roi.box_iou(boxes, others, box_format=box_format, pairwise=pairwise)

    with form():
        check(measure, tf.constant(boxes, tf.float64))


def test_slopes_of_stock_ops_survive_saving(tmp_path):
    pair = np.float64([[0, 0, 4, 2, 0], [0, 0, 1, 6, np.pi]])
    module = tf.Module()
    module.measure = tf.function(
        lambda x: tf_roi.box_iou(*tf.unstack(x), box_format="center_xywhr_rad_cw", pairwise=False),
        [tf.TensorSpec(pair.shape, pair.dtype)],
        autograph=False,
    )
    with tf_roi.portable():
        tf.saved_model.save(module, tmp_path)
    loaded, pair = tf.saved_model.load(tmp_path), tf.constant(pair)
    with tf.GradientTape() as tape:
        tape.watch(pair)
        iou = loaded.measure(pair)
    np.testing.assert_allclose(tape.gradient(iou, pair)[1, 2], 1 / 9)
