"""KerasHub's RetinaNet with its own layers and with ours. It needs KerasHub's environment."""

import sys

import keras
import keras_hub
import numpy as np

from harness.boxes import random_boxes
from harness.peers.keras_hub import their_layers
from tests.support import scored_model
from tf_roi.compat import keras_hub as ours

Suppression, Encoder, Generator = their_layers()
RNG = np.random.default_rng(0)
IMAGES = RNG.random((2, 64, 64, 3), np.float32)
TRUTH = {
    "boxes": np.stack([random_boxes(RNG, 4, (64, 64), (20, 60)) for _ in IMAGES]),
    "labels": np.float32([[0, 1, 2, 1], [2, 0, -1, -1]]),
}
TRUTH["boxes"][1, 2:] = -1


def compiled(model):
    model.compile("sgd", keras.losses.MeanAbsoluteError(reduction="sum"), "auto")
    return model


def retinanet(suppression, encoder):
    keras.utils.set_random_seed(0)
    image_encoder = keras_hub.models.ResNetBackbone(
        [64], [3], [64, 8, 8, 8], [1] * 4, [1, 2, 2, 2], "basic_block", image_shape=(64, 64, 3)
    )
    anchors = Generator("yxyx", 3, 4, 3, [0.5, 1, 2], 4)
    model = keras_hub.models.RetinaNetObjectDetector(
        keras_hub.models.RetinaNetBackbone(
            image_encoder, 3, 4, use_p5=True, image_shape=(64, 64, 3)
        ),
        3,
        "yxyx",
        anchor_generator=anchors,
        label_encoder=encoder(anchors, "yxyx", "center_xywh"),
        prediction_decoder=suppression("yxyx", True, 0.5, 0.05, 20),
        pre_logits_num_conv_layers=1,
    )
    # Untrained, the scores would all but tie, and the boxes would lie off the image.
    factors = {9 * 3: 1.5, 9 * 4: 0.03}
    model.set_weights([x * factors.get(x.shape[-1], 1) for x in model.get_weights()])
    return compiled(model)


def assert_same_detections(found, expected):
    assert expected["num_detections"].min() > 1
    assert found.keys() == expected.keys()
    for key in expected:
        np.testing.assert_allclose(found[key], expected[key], 0, 1e-5, err_msg=key)


def check_the_encoders():
    for box_format, settings in [
        ("xyxy", {}),
        ("center_xywh", {"box_variance": (0.1, 0.1, 0.2, 0.2), "encoding_format": "center_xywh"}),
        ("xyxy", {"positive_threshold": 0.3, "negative_threshold": 0.1, "ignore_class": -3}),
    ]:
        anchors = Generator(box_format, 3, 4, 3, [0.5, 1, 2], 4)
        boxes = keras.utils.bounding_boxes.convert_format(TRUTH["boxes"][:1], "xyxy", box_format)
        (deltas, classes), expected = (
            kind(anchors, box_format, **settings)(IMAGES[:1], boxes, TRUTH["labels"][:1])
            for kind in (ours.RetinaNetLabelEncoder, Encoder)
        )
        np.testing.assert_array_equal(classes, expected[1])
        assert np.any(classes >= 0)
        np.testing.assert_allclose(deltas[classes >= 0], expected[0][classes >= 0], 0, 1e-4)


def main():
    check_the_encoders()
    theirs = retinanet(Suppression, Encoder)
    model = retinanet(ours.NonMaxSuppression, ours.RetinaNetLabelEncoder)
    expected, loss = theirs.predict(IMAGES, verbose=0), theirs.evaluate(IMAGES, TRUTH, verbose=0)
    assert np.min(loss) > 0
    model.save(f"{sys.argv[1]}/model.keras")
    loaded = compiled(keras.saving.load_model(f"{sys.argv[1]}/model.keras"))
    assert isinstance(loaded.label_encoder, ours.RetinaNetLabelEncoder)
    for own in (model, loaded):
        assert_same_detections(own.predict(IMAGES, verbose=0), expected)
        np.testing.assert_allclose(own.evaluate(IMAGES, TRUTH, verbose=0), loss, 1e-5)
    scored_model.check_keras_hub(model, IMAGES)
    converter = keras_hub.layers.RetinaNetImageConverter(image_size=(64, 64))
    theirs.preprocessor = keras_hub.models.RetinaNetObjectDetectorPreprocessor(converter)
    scored_model.check_keras_hub(theirs, IMAGES.repeat(2, 1).repeat(2, 2), scale=0.5)
    print("the same")
