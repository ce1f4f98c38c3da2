"""Models that predict the detections which they are given, so that their scores are known."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases import scoring

CASE = scoring.drawn("boxes", 7)


def make_metric(**settings):
    return tf_roi.metrics.MeanAveragePrecision(**CASE.all_settings | settings)


def batches(size=2):
    # Under a strategy, Keras takes the mean of its first batch, and fails on one with a bool.
    truth = CASE.truth | {"is_crowd": CASE.truth["is_crowd"].astype(int)}
    return tf.data.Dataset.from_tensor_slices((CASE.found, truth)).batch(size)


class Detector(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.shift = self.add_weight((), "zeros")

    def call(self, found):
        return found | {"boxes": tf.cast(found["boxes"], tf.float32) + self.shift}

    def compute_loss(self, x, y, y_pred, sample_weight=None, training=True):
        return self.shift * self.shift


@keras.saving.register_keras_serializable(package="tests")
class ScoredDetector(Detector):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.precision = make_metric()

    def compute_metrics(self, x, y, y_pred, sample_weight=None):
        self.precision.update_state(y, y_pred)
        return super().compute_metrics(x, y, y_pred, sample_weight)


def check_mirrored():
    """The last batch has one image, and leaves a replica without any."""
    from tests.support import distributed

    size = len(CASE.truth["labels"]) - 1
    with distributed.strategy_of("mirrored").scope():
        scored, plain = ScoredDetector(), Detector()
        for model in (scored, plain):
            model.compile("sgd", jit_compile=False)
    callback = tf_roi.callbacks.Evaluate(batches(size), make_metric())
    results = [
        ("", scored.evaluate(batches(size), verbose=0, return_dict=True)),
        ("", scored.fit(batches(size), verbose=0).history),
        ("val_", plain.fit(batches(size), callbacks=[callback], verbose=0).history),
    ]
    for prefix, logs in results:
        found = {name: tf.nest.flatten(logs[prefix + name])[0] for name in CASE.expected}
        assert found == pytest.approx(CASE.expected, rel=0, abs=1e-6), (found, CASE.expected)
    print("the same")


def check_keras_hub(model, images, scale=1):
    """Its own detections are the truth. Its preprocessor multiplies an image's sides by `scale`."""
    model.trainable = False  # Else the normalisations would move.
    found = model.predict(images, verbose=0)
    boxes = found["boxes"].clip(0, images.shape[1] * scale)  # As the preprocessor would.
    labels = np.where((boxes[..., 2:] > boxes[..., :2]).all(-1), found["labels"], -1)
    metric = tf_roi.metrics.MeanAveragePrecision(box_format=model.bounding_box_format)
    expected = float(metric({"boxes": boxes, "labels": labels}, found)["AP"])
    assert expected > 0.3, expected
    truth = {"boxes": boxes / scale, "labels": labels}
    callback = tf_roi.callbacks.Evaluate([(images, truth)], metric)
    history = model.fit(images, truth, epochs=2, callbacks=[callback], verbose=0).history
    assert history["val_AP"] == pytest.approx([expected] * 2), (history, expected)
