"""Pasting beyond its conformance cases: derivatives, and other forms of input."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases import paste
from tests.support import derivatives, helpers
from tests.support.programs import XYXY

pytestmark = pytest.mark.usefixtures("device")


BOXES = tf.constant([[0.1, 0.2, 3.3, 2.4], [1.5, -0.6, 2.7, 3.8], [5.9, 5.2, 7.3, 6.1]], tf.float64)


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
