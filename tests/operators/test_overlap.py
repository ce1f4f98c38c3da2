"""The derivatives of box_iou and of paste_masks, and their other forms of input."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases import overlap, paste
from tests.support import derivatives, helpers
from tests.support.programs import XYXY, assert_all_close

pytestmark = pytest.mark.usefixtures("device")
BOXES = tf.constant([[0.1, 0.2, 3.3, 2.4], [1.5, -0.6, 2.7, 3.8], [5.9, 5.2, 7.3, 6.1]], tf.float64)


@pytest.mark.parametrize("check", derivatives.JOINT_CHECKS)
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


@pytest.mark.parametrize("check", derivatives.CHECKS)
def test_derivatives_of_pasting(check):
    masks = tf.constant(np.random.default_rng(0).random((3, 2, 3)))
    check(lambda masks: tf_roi.paste_masks(masks, BOXES, (4, 5), threshold=None, **XYXY), masks)


def test_pasting_inverts_roi_align():
    bitmap = np.zeros((1, 40, 50, 1), bool)
    bitmap[0, 12:25, 9:30] = True
    box = [[5.3, 8.1, 33.7, 29.4]]
    mask = tf_roi.roi_align(bitmap, box, 56, **XYXY)[..., 0]
    np.testing.assert_array_equal(tf_roi.paste_masks(mask, box, (40, 50), **XYXY), bitmap[..., 0])


@pytest.mark.parametrize("form", [contextlib.nullcontext, tf_roi.portable])
def test_a_threshold_of_zero_sets_only_what_the_mask_reaches(form):
    with form():
        plane = tf_roi.paste_masks(np.full((28, 28), 6.0), [2, 2, 6, 6], 10, threshold=0, **XYXY)
    np.testing.assert_array_equal(plane, np.pad(np.ones((4, 4), bool), (2, 4)))


def test_pasting_ragged_masks_at_a_size_that_is_a_tensor():
    case, counts = paste.scattered((2, 3), (4, 4), (9, 7)), [3, 1]
    given = [tf.constant(x, tf.float32) for x in (case.masks, case.boxes)]
    expected = tf_roi.paste_masks(*given, (9, 7), boxes_per_image=counts, **XYXY)
    ragged = [tf.RaggedTensor.from_tensor(x, counts) for x in given]
    found = tf_roi.paste_masks(*ragged, (tf.constant(9), 7), **XYXY)
    np.testing.assert_array_equal(found.to_tensor(), expected)
    run = helpers.compiled(lambda size: tf_roi.paste_masks(*given, size, **XYXY))
    np.testing.assert_array_equal(run(tf.constant([9, 7]))[0], expected[0])


@pytest.mark.vector_loops
def test_planes_that_are_written_past_the_cache():
    for threshold, count in [(0.5, 40), (None, 10)]:
        helpers.conforms(paste.scattered((count,), (9, 8), (650, 701), threshold=threshold))


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_crops_of_bytes_are_differentiable_in_the_boxes(mode):
    photo, boxes = (
        np.random.default_rng(0).integers(0, 256, (1, 9, 9, 3), np.uint8),
        tf.cast(BOXES, "float32"),
    )

    def both_ways(features):
        with tf.GradientTape() as tape:
            tape.watch(boxes)
            crops = tf_roi.roi_align(features, boxes, 2, mode=mode, **XYXY)
        return crops, tape.gradient(crops, boxes)

    assert_all_close(both_ways(photo), both_ways(np.float32(photo)))
