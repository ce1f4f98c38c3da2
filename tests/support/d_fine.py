"""Checks of our D-FINE detector against KerasHub's. They need KerasHub's environment."""

import doctest
import functools
import sys
from unittest import mock

import keras
import keras_hub
import numpy as np
import tensorflow as tf
from keras_hub.src.models.d_fine import d_fine_loss, d_fine_object_detector, d_fine_utils
from scipy.optimize import linear_sum_assignment

import tf_roi
from harness.peers import d_fine
from tests.reference import boxes as formats
from tests.support import scored_model
from tf_roi.compat.keras_hub import DFineObjectDetector as Ours
from tf_roi.families.sampling import functions

Theirs = keras_hub.models.DFineObjectDetector
SIZE = 64
IMAGES, TRUTH = d_fine.painted_images(3, SIZE, 3)
SETTINGS = {"matcher_class_cost": 1.0, "matcher_alpha": 0.4, "matcher_gamma": 1.5}
SETTINGS |= {"use_focal_loss": False, "weight_loss_fgl": 2.0, "weight_loss_ddf": 30.0}


@functools.cache
def backbone():
    keras.utils.set_random_seed(0)
    return d_fine.small(SIZE)


def random_outputs(images):
    """Unlike an untrained network's, they give every term a value. Some boxes need clipping."""
    rng = np.random.default_rng(0)

    def boxes(*rows):
        return np.concatenate(
            [rng.uniform(-0.1, 1, (*rows, 2)), rng.uniform(0.1, 0.6, (*rows, 2))], -1
        )

    outputs = {
        "intermediate_logits": rng.normal(-1, 2, (images, 4, 16, 3)),
        "intermediate_reference_points": boxes(images, 4, 16),
        "intermediate_predicted_corners": rng.normal(0, 3, (images, 4, 16, 4 * 33)),
        "initial_reference_points": boxes(images, 4, 16),
        "enc_topk_logits": rng.normal(-1, 2, (images, 16, 3)),
        "enc_topk_bboxes": boxes(images, 16),
    }
    outputs["logits"] = outputs["intermediate_logits"][:, -1]
    return {name: np.float32(x) for name, x in outputs.items()}


def loss_and_gradients(model, truth, outputs, images=IMAGES):
    truth, outputs = tf.nest.map_structure(tf.constant, (truth, outputs))
    with tf.GradientTape() as tape:
        tape.watch(outputs)
        loss = model.compute_loss(images, truth, outputs, None)
    gradients = tape.gradient(loss, outputs, unconnected_gradients="zero")
    return {"loss": loss} | {name: tf.convert_to_tensor(x) for name, x in gradients.items()}


def assert_close(found, expected, tolerance=1e-4):
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], tolerance, tolerance, err_msg=name)


def some(arrays, rows):
    return {name: x[rows] for name, x in arrays.items()}


def _correct_matcher(*arguments):
    """KerasHub's costs for one image, solved by SciPy.

    It returns only real pairs. KerasHub writes any others over the first query's target.
    """

    def solve(costs, queries):
        return (
            np.arange(queries, dtype="i"),
            np.int32(linear_sum_assignment(np.float64(costs))[1]),
            True,
        )

    with mock.patch.object(d_fine_loss, "hungarian_assignment", solve):
        found = d_fine_loss.hungarian_matcher(*arguments)
    return tuple(tf.boolean_mask(x, found[2])[None] for x in found)


def check_the_loss_is_keras_hub_s():
    truth, outputs = some(TRUTH, [0]), random_outputs(1)
    for settings in ({}, SETTINGS):
        theirs, ours = (kind(backbone(), 3, "xyxy", **settings) for kind in (Theirs, Ours))
        with mock.patch.object(d_fine_object_detector, "hungarian_matcher", _correct_matcher):
            expected = loss_and_gradients(theirs, d_fine.as_keras_hub_needs(truth, SIZE), outputs)
        assert_close(loss_and_gradients(ours, truth, outputs), expected)


def check_the_loss_ignores_order_padding_and_format():
    model, outputs = Ours(backbone(), 3, "xyxy", **SETTINGS), random_outputs(3)
    wide = np.zeros((3, SIZE, 2 * SIZE, 3), "f")
    ragged = {name: tf.RaggedTensor.from_tensor(x, [3, 0, 2]) for name, x in TRUTH.items()}
    truth = {name: x.to_tensor(-1).numpy() for name, x in ragged.items()}
    expected = loss_and_gradients(model, truth, outputs, wide)
    np.testing.assert_allclose(model.compute_loss(wide, ragged, outputs), expected["loss"], 1e-6)

    order = [2, 0, 1]
    moved = {name: x if name == "loss" else tf.gather(x, order) for name, x in expected.items()}
    assert_close(loss_and_gradients(model, some(truth, order), some(outputs, order), wide), moved)
    padded = {
        "boxes": np.insert(truth["boxes"], [0, 2, 3], np.nan, 1),
        "labels": np.insert(truth["labels"], [0, 2, 3], -1, 1),
    }
    assert_close(loss_and_gradients(model, padded, outputs, wide), expected)
    for model.bounding_box_format in formats.ALL_FORMATS:
        boxes = formats.from_xyxy(truth["boxes"], model.bounding_box_format, SIZE, 2 * SIZE)
        given = truth | {"boxes": np.float32(boxes)}
        assert_close(loss_and_gradients(model, given, outputs, wide), expected)

    nothing = loss_and_gradients(model, some(truth, np.s_[:, :0]), outputs)
    assert all(np.isfinite(x).all() for x in nothing.values())


def check_each_image_learns_its_own_boxes():
    only_boxes = {f"weight_loss_{term}": 0 for term in ("vfl", "fgl", "ddf")}
    outputs, perfect = random_outputs(3), d_fine.as_keras_hub_needs(TRUTH, SIZE)["boxes"]
    outputs["intermediate_reference_points"][:, :, 5:8] = perfect[:, None]
    outputs["enc_topk_bboxes"][:, 9:12] = perfect
    model = Ours(backbone(), 3, "xyxy", matcher_class_cost=0, **only_boxes)
    assert abs(model.compute_loss(IMAGES, TRUTH, outputs)) < 1e-3


def check_the_attention_is_keras_hub_s():
    """This comes first, since our detector changes the backbone that the checks share."""
    expected = Theirs(backbone(), 3)(IMAGES)
    model = Ours(backbone(), 3)
    with mock.patch.object(functions, "SAMPLE", wraps=functions.SAMPLE) as kernel:
        assert_close(model(IMAGES), expected)
    layers = backbone().decoder.decoder_layers
    assert kernel.call_count == len(layers)

    rng, sizes = np.random.default_rng(0), [(3, 4), (2, 2)]
    tensors = [
        rng.normal(0.5, 0.4, shape) for shape in [(2, 16, 2, 3), (2, 5, 2, 3, 2), (2, 5, 2, 3)]
    ]
    values, points, weights = (tf.constant(x, tf.float32) for x in tensors)
    for method in ("default", "discrete"):
        given = values, tf.constant(sizes), points, weights, [1, 2], [12, 4], sizes, 2, 5, method
        np.testing.assert_allclose(
            layers[0].encoder_attn.ms_deformable_attn_core(*given),
            d_fine_utils.multi_scale_deformable_attention_v2(*given),
            atol=1e-5,
        )


def check_the_example():
    names = {"backbone": backbone(), "tf": tf, "tf_roi": tf_roi}
    [example] = doctest.DocTestFinder(recurse=False).find(Ours, globs=names)
    assert doctest.DocTestRunner().run(example) == (0, 4)


def save():
    """The test then loads it in a process that has not imported the class."""
    model = Ours(backbone(), 3, "xyxy", **SETTINGS)
    model.save(f"{sys.argv[1]}/model.keras")
    np.savez(
        f"{sys.argv[1]}/loss.npz", IMAGES, model.compute_loss(IMAGES, TRUTH, model(IMAGES)), **TRUTH
    )


def quick_checks():
    check_the_attention_is_keras_hub_s()
    check_the_loss_is_keras_hub_s()
    check_the_loss_ignores_order_padding_and_format()
    check_each_image_learns_its_own_boxes()
    check_the_example()
    save()


def _showing_every_box(model):
    model.prediction_decoder.confidence_threshold = 0
    return model


def check_weights_presets_and_predictions():
    folder = sys.argv[1]
    theirs = Theirs(backbone(), 3, **SETTINGS)
    expected = _showing_every_box(theirs).predict(IMAGES, verbose=0)
    assert expected["num_detections"].min() > 1
    theirs.save_weights(f"{folder}/their.weights.h5")
    theirs.save_to_preset(f"{folder}/theirs")
    Ours.from_preset(f"{folder}/theirs").save_to_preset(f"{folder}/ours")
    model = Ours.from_preset(f"{folder}/ours")
    assert type(model) is Ours
    assert (model.weight_dict, model.use_focal_loss) == (theirs.weight_dict, False)
    assert Ours.presets == Theirs.presets
    assert_close(model.predict(IMAGES, verbose=0), expected)

    for box_format in ("xyxy", "rel_xywh"):
        model = _showing_every_box(Ours(d_fine.small(SIZE), 3, box_format))
        model.load_weights(f"{folder}/their.weights.h5")
        boxes = model.predict(IMAGES, verbose=0)["boxes"][:, :2]
        as_xyxy = expected["boxes"][:, :2, [1, 0, 3, 2]]
        np.testing.assert_allclose(
            boxes, formats.from_xyxy(as_xyxy, box_format, SIZE, SIZE), 0, 1e-3
        )


def check_the_callback_scores_it():
    scored_model.check_keras_hub(_showing_every_box(Ours(backbone(), 3, "xyxy")), IMAGES)


def check_denoising():
    """The backbone's labels have two boxes for the last image, and so one group of six queries."""
    truth = {name: x.copy() for name, x in TRUTH.items()}
    truth["labels"][2, 0] = -1
    relative = d_fine.as_keras_hub_needs(truth, SIZE)
    labels = [some(some(relative, i), truth["labels"][i] >= 0) for i in range(3)]
    only_boxes = {f"weight_loss_{term}": 0 for term in ("vfl", "fgl", "ddf", "ciou")}
    model = Ours(d_fine.small(SIZE, labels=labels), 3, "xyxy", **only_boxes)
    outputs = {name: x.numpy() for name, x in model(IMAGES).items()}
    losses = []
    for shift in (0, 0.01):
        for image, own in enumerate(labels):
            for first in (0, 6):
                near = outputs["intermediate_reference_points"][image, :, first:]
                near[:, : len(own["boxes"])] = own["boxes"] + [0, 0, shift, 0]
        losses.append(model.compute_loss(IMAGES, truth, outputs))
    np.testing.assert_allclose(losses[1] - losses[0], 4 * 5 * 0.01, 1e-2)
    model = Ours(model.backbone, 3, "xyxy")
    assert np.isfinite(model.fit(IMAGES, truth, batch_size=3, verbose=0).history["loss"]).all()


def check_xla_and_mixed_precision():
    keras.config.set_dtype_policy("mixed_bfloat16")
    model = Ours(d_fine.small(SIZE), 3, "xyxy")
    outputs = model(IMAGES)
    compiled = tf.function(model.compute_loss, jit_compile=True)
    expected = model.compute_loss(IMAGES, TRUTH, outputs)
    assert expected.dtype == tf.float32
    np.testing.assert_allclose(compiled(IMAGES, TRUTH, outputs), expected, 1e-4)
    assert np.isnan(compiled(IMAGES, TRUTH | {"labels": TRUTH["labels"] + 1}, outputs))
    model.compile(jit_compile=True)
    assert np.isfinite(model.fit(IMAGES, TRUTH, batch_size=3, verbose=0).history["loss"]).all()


def check_it_learns():
    assert d_fine.learn(Ours, 400) >= 0.9
