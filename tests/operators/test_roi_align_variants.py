"""Exact means, position-sensitive bins and volumes, beyond the records' cases."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases.regions import boxes_over_borders
from tests.records.roi_align import as_mosaic
from tests.support import derivatives
from tf_roi._library import raw_ops
from tf_roi.families.roi_align.settings import align_attributes

XYXY = {"box_format": "xyxy"}
MAPS = np.random.default_rng(0).standard_normal((1, 6, 7, 2))


@pytest.mark.parametrize("aligned", [True, False])
def test_exact_is_the_limit_of_many_samples(aligned, device):
    boxes = boxes_over_borders(np.random.default_rng(0), 40, 6, 7)
    exact, sampled = (
        tf_roi.roi_align(MAPS, boxes, (2, 3), aligned=aligned, **XYXY, **how)
        for how in ({"mode": "exact"}, {"sampling_ratio": 1024})
    )
    np.testing.assert_allclose(exact, sampled, 0, 2e-3)


@pytest.mark.parametrize("context", [tf_roi.portable, contextlib.nullcontext])
def test_exact_is_smooth_where_an_edge_lies_on_a_pixel(context):
    boxes = np.float64([[1.5, 0.5, 5.5, 4.5], [-3, -2.5, 2.5, 9], [4.5, 3.5, 0.5, 1.5]])
    with context():
        derivatives.assert_matches_finite_differences(
            lambda x: tf_roi.roi_align(MAPS, x, 2, mode="exact", **XYXY),
            boxes,
            1e-7,
            1e-6,
        )


def test_second_derivative_of_a_volume():
    volume = np.random.default_rng(0).standard_normal((1, 3, 4, 3, 1))
    crop = derivatives.gradient_of(
        lambda x: tf_roi.roi_align(volume, x, (2, 1, 1), box_format="xyzxyz", mode="exact")
    )
    derivatives.assert_matches_finite_differences(
        crop, tf.constant([[0.2, 0.7, 0.3, 2.1, 3.2, 2.8]], tf.float64)
    )


@pytest.mark.parametrize("function", [tf_roi.roi_align, tf_roi.roi_pool])
def test_channels_that_the_bins_do_not_divide(function):
    def crop(maps):
        return function(maps, [[0, 0, 3, 3]], (2, 3), position_sensitive=True, **XYXY)

    message = "channels that the 2 by 3 bins divide"
    with pytest.raises(ValueError, match=f"{message}, and not 2"):
        crop(MAPS)
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        tf.function(crop, [tf.TensorSpec(None, tf.float64)])(MAPS)


def test_position_sensitive_pooling_gives_the_boxes_no_gradient():
    boxes = tf.constant([[0.0, 0, 4, 4]])
    with tf.GradientTape() as tape:
        tape.watch(boxes)
        crops = tf_roi.roi_pool(
            tf.cast(MAPS, tf.float32), boxes, (1, 2), position_sensitive=True, **XYXY
        )
    assert tape.gradient(crops, boxes) is None


def test_a_volume_s_level_follows_the_cube_root():
    maps = [tf.fill([1, 8, 8, 8, 1], float(level)) for level in range(2)]
    boxes = [[0, 0, 0, 16, 8, 4], [0, 0, 0, 16, 8, 3.9]]
    settings = {"strides": [2, (2, 4, 8)], "canonical_size": 8, "canonical_stride": 4}
    layer = tf_roi.layers.MultilevelRoIAlign(1, box_format="xyzxyz", **settings)
    layer = type(layer).from_config(layer.get_config())
    np.testing.assert_allclose(np.ravel(layer(maps, tf.constant(boxes))), [1, 0], 0, 1e-6)


def test_a_mosaic_of_release_0_2_has_the_derivatives_of_position_sensitive_bins():
    maps = np.random.default_rng(0).standard_normal((1, 4, 5, 12))
    attributes = align_attributes((2, 3), "xyxy", sampling_ratio=1) | {"mosaic": True}
    del attributes["position_sensitive"]

    def as_saved(boxes):
        inputs = [as_mosaic(maps, 2, 3)], boxes, [], [], [], []
        return raw_ops.tf_roi_roi_align(*inputs, scales=["1"], min_areas=["0"], **attributes)

    def as_today(boxes):
        return tf_roi.roi_align(
            maps, boxes, (2, 3), sampling_ratio=1, position_sensitive=True, **XYXY
        )

    boxes = tf.constant([[0.3, 0.2, 4.4, 3.7]], tf.float64)
    old, new = (derivatives.gradient_of(derivatives.gradient_of(x)) for x in (as_saved, as_today))
    assert np.abs(new(boxes)).min() > 1e-3
    np.testing.assert_allclose(old(boxes), new(boxes), 1e-12)
