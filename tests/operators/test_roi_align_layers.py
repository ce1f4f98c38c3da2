"""The RoIAlign layers in Keras models: training, mixed precision and saved files."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.support import helpers, keras_helpers
from tf_roi.core import arguments
from tf_roi.layers import MultilevelRoIAlign, RoIAlign

RNG = np.random.default_rng(0)


def pool(kind, fine, boxes):
    if kind == "single":
        return RoIAlign((3, 2), box_format="xyxy", spatial_scale=0.5, mode="max")(fine, boxes)
    maps, strides = [fine, keras.layers.AveragePooling2D(2)(fine)], [2, 4]
    if kind == "dict":
        maps, strides = dict(enumerate(maps, 1)), dict(enumerate(strides, 1))
    layer = MultilevelRoIAlign((3, 2), box_format="xyxy", strides=strides, canonical_size=32)
    return layer(maps, boxes)


def detector(kind):
    """Only the convolution has weights, so it learns through the layer or not at all."""
    keras.utils.set_random_seed(0)
    images, boxes = keras.Input((None, None, 3)), keras.Input((None, 4))
    crops = pool(kind, keras.layers.Conv2D(4, 2, strides=2)(images), boxes)
    return keras.Model([images, boxes], crops)


def batch(height, width, boxes):
    corners = np.sort(RNG.uniform(0, min(height, width), (2, boxes, 2, 2)), axis=2)
    return np.float32(RNG.random((2, height, width, 3))), np.float32(corners.reshape(2, boxes, 4))


@pytest.mark.parametrize("kind", ["single", "list"])
@pytest.mark.parametrize("policy", ["float32", "mixed_float16", "mixed_bfloat16"])
def test_fit_with_unknown_sizes_and_zero_boxes(kind, policy):
    with keras_helpers.dtype_policy(policy):
        model = detector(kind)
    inputs = [batch(16, 20, 3), batch(21, 13, 0), batch(18, 18, 5)]
    batches = [(pair, np.ones((*pair[1].shape[:2], 3, 2, 4), np.float32)) for pair in inputs]
    keras_helpers.assert_learns(model, batches)
    assert model(inputs[0]).dtype == keras.DTypePolicy(policy).compute_dtype


@pytest.mark.parametrize("kind", ["single", "list", "dict"])
def test_files_reload_in_a_new_process(kind, tmp_path):
    keras_helpers.assert_reloads(detector(kind), batch(16, 20, 3), tmp_path)


def test_subclassed_model_with_flat_boxes(tmp_path):
    class Head(keras.Model):
        def __init__(self):
            super().__init__()
            self.convolution = keras.layers.Conv2D(2, 1)
            self.pool = MultilevelRoIAlign(2, box_format="yxyx", strides={3: 1})

        def call(self, inputs):
            images, boxes, indices = inputs
            return self.pool({3: self.convolution(images)}, boxes, box_indices=indices)

    model, (images, boxes) = Head(), batch(8, 8, 1)
    inputs = (images, boxes[:, 0], np.int32([1, 0]))
    keras_helpers.assert_learns(model, [(inputs, np.ones((2, 2, 2, 2), np.float32))])
    signature = tuple(tf.TensorSpec(array.shape, array.dtype) for array in inputs)
    model.export(tmp_path, input_signature=[signature], verbose=False)
    reloaded = tf.saved_model.load(tmp_path)
    np.testing.assert_allclose(reloaded.serve(inputs), model(inputs), 1e-6)


def test_ragged_boxes_in_a_functional_model():
    images, boxes = keras.Input((4, 4, 1)), keras.Input((None, 4), ragged=True)
    crops = RoIAlign(1, box_format="xyxy")(images, boxes)
    assert crops.ragged
    assert crops.shape == (None, None, 1, 1, 1)
    ragged = tf.ragged.constant([[[1.0, 1, 3, 3]], []], ragged_rank=1)
    result = keras.Model([images, boxes], crops)([tf.repeat(helpers.ramp(4, 4), 2, 0), ragged])
    assert result.to_list() == [[[[[7.5]]]], []]


def test_mixed_precision_leaves_the_boxes_alone():
    features = np.zeros((1, 1, 1400, 1), np.float32)
    features[0, 0, 1333] = 1
    layer = RoIAlign(1, box_format="xyxy", dtype="mixed_bfloat16")
    assert float(layer(features, np.float32([[1333, 0, 1334, 1]]))[0, 0, 0, 0]) == 1


def test_half_precision_boxes_warn_once(monkeypatch):
    monkeypatch.setattr(arguments, "_warned_of_half_precision", False)
    layer = RoIAlign(1, box_format="xyxy")
    with pytest.warns(UserWarning, match="boxes has type float16") as caught:
        [layer(helpers.ramp(2, 2), np.float16([[0, 0, 1, 1]])) for _ in range(2)]
    assert len(caught) == 1


def test_output_shapes():
    layer = RoIAlign((3, 2), box_format="xyxy", data_format="channels_first")
    assert layer.compute_output_shape((2, 8, None, None), (None, 9, 4)) == (2, 9, 8, 3, 2)
    assert layer.compute_output_shape((2, 8, None, None), (9, 4)) == (9, 8, 3, 2)
    layer = MultilevelRoIAlign(7, box_format="xyxy", strides=[4, 8])
    assert layer.compute_output_shape([(1, 8, 8, 5), (1, 4, 4, 5)], (1, 9, 4)) == (1, 9, 7, 7, 5)
    flat = layer([keras.Input((8, 8, 5))] * 2, keras.Input((4,)), keras.Input((), dtype="int32"))
    assert flat.shape == (None, 7, 7, 5)


def test_mistakes_show_while_the_model_is_built():
    with pytest.raises(ValueError, match="box_format is 'ltrb'"):
        RoIAlign(7, box_format="ltrb")
    with pytest.raises(ValueError, match=r"boxes has shape \[None, 9, 3\]"):
        RoIAlign(7, box_format="xyxy")(keras.Input((8, 8, 1)), keras.Input((9, 3)))


def test_config_holds_every_setting():
    settings = {
        "output_size": (3, 2),
        "box_format": "rel_yxyx",
        "strides": [8, 4],
        "canonical_size": 100,
        "canonical_stride": 8,
        "sampling_ratio": 3,
        "aligned": False,
        "mode": "onnx_max",
        "data_format": "channels_first",
    }
    layer = tf_roi.layers.MultilevelRoIAlign(**settings)
    assert settings.items() <= type(layer).from_config(layer.get_config()).get_config().items()
