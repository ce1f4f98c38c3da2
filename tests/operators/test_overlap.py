"""The derivatives of box_iou, and its other forms of input."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases import overlap
from tests.support import derivatives
from tests.support.programs import XYXY, assert_all_close

pytestmark = pytest.mark.usefixtures("device")
BOXES = tf.constant([[0.1, 0.2, 3.3, 2.4], [1.5, -0.6, 2.7, 3.8], [5.9, 5.2, 7.3, 6.1]], tf.float64)


@derivatives.each_joint_check
@pytest.mark.parametrize("pairwise", [False, True])
def test_derivatives_of_overlap(check, pairwise):
    def measure(boxes):
        others = tf.stack([boxes[::-1] * 0.83, boxes + 0.37])
        return tf_roi.box_iou(boxes, others, mode="diou", pairwise=pairwise, **XYXY)

    check(measure, BOXES)


@pytest.mark.parametrize("form", [contextlib.nullcontext, tf_roi.portable])
@pytest.mark.parametrize("pairwise", [False, True])
@pytest.mark.parametrize("mode", overlap.MODES)
def test_gradient_is_finite_for_equal_disjoint_and_empty_boxes(mode, pairwise, form):
    boxes = tf.constant([[0.0, 0, 2, 2], [5, 5, 6, 7], [0, 0, 0, 0], [1, 1, 1, 3], [4, 4, 2, 2]])
    lists = [boxes, boxes + 0] if pairwise else [boxes[:, None], boxes[None]]
    with form(), tf.GradientTape(persistent=True) as tape:
        tape.watch(lists)
        overlaps = tf_roi.box_iou(*lists, mode=mode, pairwise=pairwise, **XYXY)
        of_equal = overlaps[0, 0]
    assert all(np.isfinite(x).all() for x in tape.gradient(overlaps, lists))
    if mode != "ioa":
        np.testing.assert_allclose(tape.gradient(of_equal, lists[0]), 0, atol=1e-7)


@pytest.mark.parametrize("form", [contextlib.nullcontext, tf_roi.portable])
@pytest.mark.parametrize(
    ("box_format", "unit", "largest"),
    [
        ("xyxy", [0, 0, 1, 1], 1.3e19),
        ("center_xywhr_deg_cw", [0, 0, 1, 1, 2e-18], 1.3e19),
        ("xyzxyz", [0, 0, 0, 1, 1, 1], 5.5e12),
    ],
)
def test_every_function_has_one_limit_on_a_box_s_size(form, box_format, unit, largest):
    """Just past it, a union would overflow and the area would not."""
    boxes = np.float32(np.outer([largest, largest * 1.1, largest * 1.6], unit))
    own = {"box_format": box_format}
    with form():
        ious = tf_roi.box_iou(boxes, boxes, pairwise=False, **own)
        np.testing.assert_allclose(ious, [1, np.nan, np.nan], 1e-6)
        found = tf_roi.non_max_suppression(boxes, [1, 2, 3], 2, **own)
        assert found.indices.numpy().tolist() == [0, -1]
        assert tf_roi.match_boxes(boxes[:1], boxes[None, :1], thresholds=0.9, **own).states == 1
        with contextlib.suppress(tf.errors.InvalidArgumentError):  # As on a CPU.
            assert np.isnan(
                tf_roi.match_boxes(boxes[1:2], boxes[None, :1], thresholds=0, **own).ious
            )


def test_overlap_with_keras_s_dict():
    found = tf_roi.box_iou(BOXES, {"boxes": BOXES, "labels": [3, -1, 0]}, **XYXY)
    assert_all_close(found, tf_roi.box_iou(BOXES, BOXES, **XYXY) * [1, 0, 1], 0)
