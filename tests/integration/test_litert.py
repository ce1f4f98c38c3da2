"""LiteRT models whose features are quantised, and whose geometry is not."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

import tf_roi
from tests.support import routes
from tests.support.programs import XYXY

RNG = np.random.default_rng(0)
IMAGES = np.float32(RNG.random((1, 64, 64, 3)))
BOXES = np.float32([[[3.3, 5.7, 20.1, 30.9], [10.2, 1.4, 61.3, 55.8], [30.6, 31.7, 38.2, 44.4]]])
ANCHORS = np.float32(RNG.uniform(900, 1000, (48, 4)) + np.array([0, 0, 200, 200]))


def features(images, channels=32, strides=2):
    keras.utils.set_random_seed(0)
    return keras.layers.Conv2D(channels, strides, strides, activation="relu")(images)


def export(folder, use, quantize):
    """Returns LiteRT's results, the float ones, the largest step of a feature, and the size."""
    inputs = [
        keras.Input(batch_shape=x.shape, name=f"input_{i}") for i, x in enumerate([IMAGES, BOXES])
    ]
    model = keras.Model(inputs, [*tf.nest.flatten(use(*inputs)), inputs[1] * 2])
    samples = [[IMAGES, BOXES]] if quantize == "int8" else None
    tf_roi.litert.export(model, folder / "model", quantize=quantize, representative_dataset=samples)
    content = (folder / "model").read_bytes()
    found = routes.run_litert(content, [IMAGES, BOXES])
    np.testing.assert_array_equal(found[-1], BOXES * 2)
    tensors = Interpreter(model_content=content).get_tensor_details()
    steps = [x["quantization"][0] for x in tensors if x["dtype"] == np.int8]
    return found[:-1], model([IMAGES, BOXES])[:-1], max(steps, default=0), len(content)


def on_pyramid(images, boxes):
    fine = features(images)
    layer = tf_roi.layers.MultilevelRoIAlign(
        7, strides=[2, 4], canonical_size=160, sampling_ratio=2, **XYXY
    )
    return layer([fine, features(fine)], boxes)


def on_map(layer, **settings):
    return lambda images, boxes: layer(7, spatial_scale=0.5, **settings, **XYXY)(
        features(images), boxes
    )


def pasted(images, boxes):
    masks = on_map(tf_roi.layers.RoIAlign, sampling_ratio=1)(images, boxes)[..., 0]
    return tf_roi.layers.MaskPaster(64, threshold=None, **XYXY)(masks, boxes)


CROPS = {
    "map": on_map(tf_roi.layers.RoIAlign, sampling_ratio=2),
    "adaptive_max": on_map(tf_roi.layers.RoIAlign, mode="max"),
    "pyramid": on_pyramid,
    "roi_pool": on_map(tf_roi.layers.RoIPool),
    "pasted": pasted,
}


@pytest.mark.parametrize("name", CROPS)
@pytest.mark.only_for("roi_align", "roi_pool", "paste")
def test_int8_crops_are_within_three_steps(name, tmp_path):
    [found], [expected], step, size = export(tmp_path, CROPS[name], "int8")
    error = np.abs(found - expected).max() / step
    print(f"{name}: {error:.1f} steps, {size} bytes")
    assert 0 < error < 3


def sampled(images, boxes):
    return tf_roi.layers.GridSample(units="pixels")(features(images), boxes[..., :2] / 2)


def attended(images, boxes):
    fine = features(images)
    layer = tf_roi.layers.DeformableAttention(num_heads=2, num_levels=2, points_per_level=2)
    return layer(sampled(images, boxes), [fine, features(fine)], boxes[..., :2] / 64)


def deformed(images, boxes):
    layer = tf_roi.layers.DeformConv2D(8, 3, strides=4)
    results = layer(features(images))
    layer.predictor.bias.assign(np.linspace(-2, 2, 27))
    return results


@pytest.mark.parametrize("use", [sampled, attended, deformed])
@pytest.mark.only_for("sampling")
def test_int8_samples_lie_where_they_should(use, tmp_path):
    """The images are noise, so a sample that moved by a tenth of a pixel would show."""
    [found], [expected], _, _ = export(tmp_path, use, "int8")
    assert 0 < np.abs(found - expected).max() < 0.03 * np.abs(expected).max()


@pytest.mark.only_for("sampling")
def test_int8_leaves_the_layer_that_gives_the_points(tmp_path):
    def use(images, boxes):
        small = keras.initializers.RandomUniform(0, 0.1, seed=0)  # So that points lie on the map.
        points = keras.layers.Dense(2, kernel_initializer=small)(boxes) + 20
        return points, tf_roi.layers.GridSample(units="pixels")(features(images), points)

    found, expected, step, _ = export(tmp_path, use, "int8")
    np.testing.assert_allclose(found[0], expected[0], atol=1e-4)
    assert 0 < np.abs(found[1] - expected[1]).max() < 3 * step


@pytest.mark.only_for
def test_int8_keeps_the_bias_of_a_channel_without_weights(tmp_path):
    def use(images, boxes):
        layers = [keras.layers.Conv2D(3, 2), keras.layers.DepthwiseConv2D(2)]
        layers += [keras.layers.Conv2DTranspose(3, 2), keras.layers.Dense(3)]
        results = [layer(features(images, 3)) for layer in layers]
        for layer in layers:
            channels = np.float32([1, 0, 1])
            is_last = isinstance(layer, (keras.layers.Conv2D, keras.layers.Dense))
            layer.kernel.assign(layer.kernel * (channels if is_last else channels[:, None]))
            layer.bias.assign([0, 1, 0])
        return results

    found, expected, _, _ = export(tmp_path, use, "int8")
    for own, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, wanted, atol=0.03)


def detector(images, boxes):
    deltas = keras.layers.Reshape((48, 4))(features(images, 12, 16))
    decoded = tf_roi.layers.BoxDecoder(variance=(0.1, 0.1, 0.2, 0.2), **XYXY)(deltas, ANCHORS)
    scores = keras.ops.convert_to_tensor(np.float32([np.arange(48)])) + boxes[:, :1, 0]
    found = tf_roi.layers.NonMaxSuppression(9, iou_threshold=0.3, **XYXY)(decoded, scores)
    matches = tf_roi.layers.BoxMatcher(thresholds=0.7, **XYXY)(ANCHORS, decoded)
    overlaps = tf_roi.layers.BoxIoU(pairwise=False, **XYXY)(decoded, ANCHORS)
    return deltas, decoded, found.indices, matches.ious, overlaps


@pytest.mark.parametrize("quantize", ["int8", "dynamic", "float16"])
@pytest.mark.only_for("box_coder")
def test_boxes_are_as_exact_as_their_deltas(quantize, tmp_path):
    (deltas, boxes, kept, ious, overlaps), expected, _, _ = export(tmp_path, detector, quantize)
    assert 0 < np.abs(deltas - expected[0]).max() < 0.05
    exact = tf_roi.decode_boxes(deltas, ANCHORS, variance=(0.1, 0.1, 0.2, 0.2), **XYXY)
    np.testing.assert_allclose(boxes, exact, 1e-6)
    found = tf_roi.non_max_suppression(
        boxes, [np.arange(48.0, dtype="f")], 9, iou_threshold=0.3, **XYXY
    )
    np.testing.assert_array_equal(kept, found.indices)
    np.testing.assert_allclose(
        ious, tf_roi.match_boxes(ANCHORS, boxes, thresholds=0.7, **XYXY).ious, 1e-6
    )
    np.testing.assert_allclose(
        overlaps, tf_roi.box_iou(boxes, ANCHORS, pairwise=False, **XYXY), 1e-6
    )


def segnet(images, boxes):
    encoded = features(images)
    values, indices = tf_roi.layers.MaxPoolWithMask()(encoded)
    return encoded, indices, tf_roi.layers.MaxUnpool()(values, indices, like=encoded)


@pytest.mark.only_for("max_pool")
def test_int8_segnet(tmp_path):
    """Rounding makes ties, so the indices are those of the rounded features."""
    (encoded, indices, unpooled), expected, step, _ = export(tmp_path, segnet, "int8")
    assert 0 < np.abs(encoded - expected[0]).max() < 3 * step
    values, own = tf_roi.max_pool_with_mask(encoded)
    np.testing.assert_array_equal(indices, own)
    np.testing.assert_array_equal(unpooled, tf_roi.max_unpool(values, own, 32))


def box_head(images, boxes):
    fine = features(images, 64)
    fine = keras.layers.MaxPooling2D()(fine + features(fine, 64, 1))
    crops = tf_roi.layers.RoIAlign(7, spatial_scale=0.25, sampling_ratio=2, **XYXY)(
        features(fine, 64, 1), boxes
    )
    return keras.layers.Dense(256)(keras.layers.Reshape((3, -1))(crops))


@pytest.mark.only_for
def test_sizes_and_errors_of_a_box_head(tmp_path):
    sizes = {}
    for quantize, most in [(None, 1e-5), ("float16", 1e-3), ("dynamic", 0.03), ("int8", 0.05)]:
        [found], [expected], _, sizes[quantize] = export(tmp_path, box_head, quantize)
        error = np.abs(found - expected).max() / np.abs(expected).max()
        print(quantize, sizes[quantize], error)
        assert error < most
    assert sizes["float16"] < 0.55 * sizes[None]
    assert max(sizes["int8"], sizes["dynamic"]) < 0.3 * sizes[None]
    ops = Interpreter(model_path=str(tmp_path / "model")).get_tensor_details()
    assert any(x["dtype"] == np.int8 and "max_pooling" in x["name"] for x in ops)


@pytest.mark.only_for("roi_align", "proposals")
def test_tensorflow_s_float16_keeps_the_levels_and_the_anchors(tmp_path):
    def run(maps, boxes):
        levels = [maps + level for level in (2, 3, 4, 5)]
        crops = tf_roi.multilevel_roi_align(
            levels, boxes, 1, strides=[4, 8, 16, 32], sampling_ratio=1, **XYXY
        )
        return crops, tf_roi.decode_boxes(boxes[0, :1] / 999, ANCHORS, variance=[0.1] * 4, **XYXY)

    arrays = [
        np.zeros((1, 99, 99, 1), "f"),
        np.float32([[[0, 0, x, x] for x in (64, 160, 300, 400, 500)]]),
    ]
    crops, boxes = routes.tensorflow_s_float16(tmp_path, run, arrays)
    assert crops.ravel().tolist() == [2, 3, 4, 4, 5]
    np.testing.assert_allclose(boxes, run(*arrays)[1], 1e-5)


@pytest.mark.only_for("roi_align")
def test_tensorflow_s_float16_keeps_thirds_of_a_rotated_bin(tmp_path):
    def crop(maps, boxes):
        return tf_roi.roi_align(maps, boxes, 1, box_format="center_xywhr_deg_cw", sampling_ratio=3)

    maps = np.arange(64 * 64, dtype="f").reshape(1, 64, 64, 1) - 2080
    routes.assert_agrees(
        routes.tensorflow_s_float16, tmp_path, crop, [maps, np.float32([[31, 30, 40, 30, 20]])]
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"quantize": "int4"}, "quantize is 'int4'"),
        ({"quantize": "int8"}, "needs a representative_dataset"),
        ({"quantize": "int8", "representative_dataset": []}, "is empty"),
        ({"quantize": "int8", "representative_dataset": lambda: [[np.ones(3)]]}, "item 0.*shapes"),
        ({"input_signature": [tf.TensorSpec([0])]}, "at least one value"),
        ({"input_signature": [tf.TensorSpec([2], tf.bfloat16)]}, "bfloat16.*'float32'"),
        ({"model_or_function": tf.math.digamma}, "no built-in form of Digamma"),
    ],
)
@pytest.mark.only_for
def test_refusals(changes, message, tmp_path):
    good = {
        "model_or_function": tf.sin,
        "path": tmp_path / "x",
        "input_signature": [tf.TensorSpec([2])],
    }
    with pytest.raises(ValueError, match=message):
        tf_roi.litert.export(**good | changes)
    assert not (tmp_path / "x").exists()
