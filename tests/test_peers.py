"""Agreement with stored results of torchvision and Paddle, and with ONNX's own test cases."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests import onnx_cases
from tests.data import regenerate as stored

pytestmark = pytest.mark.usefixtures("device")
PLANAR_XYXY = {"box_format": "xyxy", "data_format": "channels_first"}


def crop_both_ways(function, settings, arrays):
    features = tf.constant(arrays["features"])
    with tf.GradientTape() as tape:
        tape.watch(features)
        crops = function(
            features, arrays["boxes"], boxes_per_image=arrays["counts"], **settings, **PLANAR_XYXY
        )
    return crops, tape.gradient(crops, features, tf.constant(arrays["upstream"]))


@pytest.mark.parametrize(("peer", "settings", "arrays"), stored.load("roi_align"))
def test_roi_align(peer, settings, arrays):
    crops, gradient = crop_both_ways(tf_roi.roi_align, settings, arrays)
    np.testing.assert_allclose(crops, arrays["result"], atol=1e-5)
    np.testing.assert_allclose(gradient, arrays["gradient"], atol=1e-5)


@pytest.mark.parametrize(("name", "attributes", "inputs", "outputs"), onnx_cases.load("RoiAlign"))
def test_onnx_roi_align(name, attributes, inputs, outputs):
    crops = tf_roi.roi_align(
        *inputs[:2],
        (attributes["output_height"], attributes["output_width"]),
        box_indices=inputs[2],
        spatial_scale=attributes["spatial_scale"],
        sampling_ratio=attributes["sampling_ratio"],
        aligned=attributes["coordinate_transformation_mode"] == b"half_pixel",
        mode="onnx_max" if attributes.get("mode") == b"max" else "avg",
        **PLANAR_XYXY,
    )
    np.testing.assert_allclose(crops, outputs[0], atol=1e-4)  # ONNX states four decimals.
