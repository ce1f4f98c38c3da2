"""Agreement with stored results of torchvision and Paddle, and with ONNX's own test cases."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.data import regenerate as stored
from tests.support import onnx_cases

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


@pytest.mark.parametrize(("peer", "settings", "arrays"), stored.load("roi_pool"))
def test_roi_pool(peer, settings, arrays):
    crops, gradient = crop_both_ways(tf_roi.roi_pool, settings, arrays)
    np.testing.assert_array_equal(crops, arrays["result"])
    np.testing.assert_allclose(gradient, arrays["gradient"], atol=1e-5)


@pytest.mark.parametrize("function", ["roi_align", "roi_pool"])
def test_position_sensitive(function):
    for _, settings, arrays in stored.load(f"ps_{function}"):
        own = settings | {"position_sensitive": True}
        crops, gradient = crop_both_ways(getattr(tf_roi, function), own, arrays)
        np.testing.assert_allclose(crops, arrays["result"], atol=1e-5)
        np.testing.assert_allclose(gradient, arrays["gradient"], atol=1e-5)


@pytest.mark.parametrize(("peer", "settings", "arrays"), stored.load("box_coder"))
def test_box_coder(peer, settings, arrays):
    shared = {"anchors": arrays["anchors"], "box_format": "xyxy", **settings}
    uncapped = {"max_log_scale": None} if peer == "paddle" else {}
    decoded = tf_roi.decode_boxes(arrays["deltas"], **shared, **uncapped)
    np.testing.assert_allclose(decoded, arrays["decoded"], rtol=1e-6, atol=2e-5)
    if "encoded" in arrays:
        encoded = tf_roi.encode_boxes(arrays["boxes"], pairwise=True, **shared)
        np.testing.assert_allclose(encoded, arrays["encoded"], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("peer", "settings", "arrays"), stored.load("max_pool"))
def test_max_pool(peer, settings, arrays):
    features, planar = tf.constant(arrays["features"]), {"data_format": "channels_first"}
    with tf.GradientTape() as tape:
        tape.watch(features)
        values, indices = tf_roi.max_pool_with_mask(features, **settings, **planar)
    found = {
        "values": values,
        "indices": indices,
        "gradient": tape.gradient(values, features, values),
    }
    found["unpooled"] = tf_roi.max_unpool(values, indices, features.shape[2:], **planar)
    for name in arrays.keys() - {"features"}:
        np.testing.assert_array_equal(found[name], arrays[name], name)


def onnx_pool_settings(attributes, features):
    """None for what only ONNX has: other types, dilation, and uneven padding."""
    axes = features.ndim - 2
    pads = attributes.get("pads", [0] * 2 * axes)
    if (
        features.dtype != np.float32
        or set(attributes.get("dilations", [1])) != {1}
        or pads[:axes] != pads[axes:]
        or attributes.get("auto_pad") == b"SAME_LOWER"
    ):
        return None
    return {
        "pool_size": attributes["kernel_shape"],
        "strides": attributes.get("strides", 1),
        "padding": "same" if attributes.get("auto_pad") == b"SAME_UPPER" else pads[:axes],
        "ceil_mode": attributes.get("ceil_mode", 0),
    }


@pytest.mark.parametrize(
    ("name", "attributes", "inputs", "outputs"),
    [case for case in onnx_cases.load("MaxPool") if onnx_pool_settings(case[1], case[2][0])],
)
def test_onnx_max_pool(name, attributes, inputs, outputs):
    settings = onnx_pool_settings(attributes, inputs[0])
    values, indices = tf_roi.max_pool_with_mask(inputs[0], data_format="channels_first", **settings)
    np.testing.assert_array_equal(values, outputs[0])
    if len(outputs) > 1:  # These have one image and channel, which ONNX's indices would count too.
        height, width = inputs[0].shape[2:]
        by_column = indices % width * height + indices // width
        np.testing.assert_array_equal(
            by_column if attributes.get("storage_order") else indices, outputs[1]
        )


@pytest.mark.parametrize(
    ("name", "attributes", "inputs", "outputs"),
    [case for case in onnx_cases.load("MaxUnpool") if case[2][0].ndim == 4],
)
def test_onnx_max_unpool(name, attributes, inputs, outputs):
    """ONNX's indices count through the images and channels too."""
    size = outputs[0].shape[2:]
    maps = tf_roi.max_unpool(
        inputs[0], inputs[1] % np.prod(size), size, data_format="channels_first"
    )
    np.testing.assert_array_equal(maps, outputs[0])
