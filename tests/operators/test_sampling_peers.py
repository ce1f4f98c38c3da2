"""Sampling against PyTorch, torchvision, transformers and ONNX's cases."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.data import sampling as stored
from tests.support import onnx_cases

pytestmark = pytest.mark.usefixtures("device")
FIRST = {"data_format": "channels_first"}


def assert_agrees(function, inputs, upstream, expected, variables=()):
    inputs = list(map(tf.constant, inputs))
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        result = function(*inputs)
    gradients = tape.gradient(result, [*inputs, *variables], tf.constant(upstream))
    for found, wanted in zip([result, *gradients], expected, strict=True):
        assert found.shape == wanted.shape
        np.testing.assert_allclose(
            tf.convert_to_tensor(found), wanted, 0, 1e-5 * max(np.abs(wanted).max(), 1)
        )


@pytest.mark.parametrize("name", stored.GRIDS)
def test_pytorch_s_grid_sample(name):
    def sample(features, grid):
        return tf_roi.grid_sample(features, grid, **stored.GRIDS[name], **FIRST)

    assert_agrees(sample, *stored.load(name))


def convolve(inputs, offsets, kernel, mask=None, **settings):
    """With torchvision's and ONNX's layouts."""
    kernel = tf.transpose(kernel, [2, 3, 1, 0])
    return tf_roi.deform_conv2d(inputs, offsets, kernel, mask=mask, **settings, **FIRST)


@pytest.mark.parametrize("name", stored.CONVOLUTIONS)
def test_torchvision_s_deformable_convolution(name):
    settings = stored.CONVOLUTIONS[name][-1]
    assert_agrees(lambda *tensors: convolve(*tensors, **settings), *stored.load(name))


@pytest.mark.parametrize("columns", [2, 4])
def test_the_module_of_transformers(columns):
    inputs, upstream, expected = stored.load(f"module_{columns}")
    layer = tf_roi.layers.DeformableAttention(
        num_heads=stored.HEADS, num_levels=len(stored.MAP_SIZES), points_per_level=stored.POINTS
    )
    layer.build(inputs[0].shape, inputs[1].shape)
    variables = [x for name in stored.PROJECTIONS for x in getattr(layer, name).weights]
    for variable, weight in zip(variables, inputs[3:], strict=True):
        variable.assign(weight.T)

    def attend(*tensors):
        return layer(*tensors, map_sizes=stored.MAP_SIZES, padding_mask=stored.padding_mask())

    expected[4:] = [gradient.T for gradient in expected[4:]]
    assert_agrees(attend, inputs[:3], upstream, expected, variables)


def test_onnx_s_grid_sample():
    modes = {b"linear": "bilinear", b"cubic": "bicubic", b"nearest": "nearest"}
    for name, attributes, inputs, [expected] in onnx_cases.load("GridSample"):
        found = tf_roi.grid_sample(
            *inputs,
            mode=modes[attributes.get("mode", b"linear")],
            padding_mode=attributes.get("padding_mode", b"zeros").decode(),
            align_corners=bool(attributes.get("align_corners", 0)),
            **FIRST,
        )
        # Its expected values have four decimals.
        np.testing.assert_allclose(found, expected, 0, 1e-4, err_msg=name)


def test_onnx_s_deformable_convolution():
    for name, attributes, inputs, [expected] in onnx_cases.load("DeformConv"):
        maps, kernel, offsets, *optional = inputs
        bias, mask = optional or (np.zeros(1), None)
        assert attributes["pads"][:2] == attributes["pads"][2:]
        found = convolve(maps, offsets, kernel, mask, padding=attributes["pads"][:2])
        np.testing.assert_allclose(found + bias[:, None, None], expected, 1e-6, 1e-6, err_msg=name)
