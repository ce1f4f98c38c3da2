"""The metric and its callback in `fit` and `evaluate`."""

import keras
import pytest
import tensorflow as tf

import tf_roi
from tests.support import processes, scored_model
from tests.support.scored_model import CASE, Detector, ScoredDetector, batches, make_metric


def assert_has_the_numbers(logs, prefix=""):
    found = {name: logs[prefix + name] for name in CASE.expected}
    assert found == pytest.approx(CASE.expected, rel=0, abs=1e-6)


@pytest.mark.parametrize("settings", [{}, {"steps_per_execution": 2}, {"run_eagerly": True}])
def test_in_fit_and_evaluate(settings):
    model = ScoredDetector()
    model.compile("sgd", jit_compile=False, **settings)
    history = model.fit(batches(), validation_data=batches(), epochs=2, verbose=0).history
    for prefix in ("", "val_"):
        assert_has_the_numbers({name: own[-1] for name, own in history.items()}, prefix)
    assert_has_the_numbers(model.evaluate(batches(), verbose=0, return_dict=True))


def test_a_model_that_has_it_saves(tmp_path):
    model = ScoredDetector()
    model.compile("sgd", jit_compile=False)
    model.fit(batches(), verbose=0)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_has_the_numbers(loaded.evaluate(batches(), verbose=0, return_dict=True))


def test_a_compiled_step_names_the_callback():
    model = ScoredDetector()
    model.compile("sgd", jit_compile=True)
    with pytest.raises(ValueError, match=r"XLA cannot.*tf_roi\.callbacks\.Evaluate"):
        model.fit(batches(), verbose=0)


def test_under_a_mirrored_strategy():
    code = "from tests.support import scored_model; scored_model.check_mirrored()"
    assert "the same" in processes.run_python(code)


def test_the_callback_with_a_compiled_model_and_those_that_watch_it(tmp_path):
    """The model moves its boxes further off in each epoch."""
    model, watch = Detector(), {"monitor": "val_AP", "mode": "max"}
    model.compile(keras.optimizers.SGD(0.0), jit_compile=True)
    path = str(tmp_path / "{epoch}.weights.h5")
    callbacks = [
        keras.callbacks.LambdaCallback(on_epoch_begin=lambda x, _: model.shift.assign(8 * x)),
        tf_roi.callbacks.Evaluate(batches(), make_metric()),
        keras.callbacks.ModelCheckpoint(path, save_best_only=True, save_weights_only=True, **watch),
        keras.callbacks.EarlyStopping(patience=2, **watch),
    ]
    history = model.fit(batches(), epochs=9, callbacks=callbacks, verbose=0).history
    assert_has_the_numbers({name: own[0] for name, own in history.items()}, "val_")
    assert len(history["val_AP"]) == 3
    assert [x.name for x in tmp_path.iterdir()] == ["1.weights.h5"]


def test_the_callback_with_several_metrics_and_not_in_every_epoch():
    class Batches(keras.utils.PyDataset):
        def __len__(self):
            return len(listed)

        def __getitem__(self, index):
            return listed[index]

    model, listed = Detector(), list(batches().as_numpy_iterator())
    model.compile(keras.optimizers.SGD(0.0), run_eagerly=True)
    metrics = {"box": make_metric(), "loose": make_metric(iou_thresholds=0.1)}
    callback = tf_roi.callbacks.Evaluate(Batches(), metrics, every=2)
    history = model.fit(listed[0][0], epochs=3, callbacks=[callback], verbose=0).history
    assert_has_the_numbers({name: own[0] for name, own in history.items()}, "val_box_")
    [loose] = history["val_loose_AP"]
    assert loose > CASE.expected["AP50"]


def test_the_callback_with_a_model_of_several_inputs():
    names = ["boxes", "scores", "labels"]
    inputs = [keras.Input(CASE.found[name].shape[1:]) for name in names]
    data, logs = batches().map(lambda x, y: (tuple(x[name] for name in names), y)), {}
    callback = tf_roi.callbacks.Evaluate(data, make_metric())
    callback.set_model(keras.Model(inputs, dict(zip(names, inputs, strict=True))))
    callback.on_epoch_end(0, logs)
    assert_has_the_numbers(logs, "val_")


@pytest.mark.parametrize(
    ("make_data", "message"),
    [
        (lambda: (scored_model.CASE.found, scored_model.CASE.truth), "must be batches"),
        (lambda: iter(batches()), "iterator"),
        (lambda: batches().repeat(), "never ends"),
        (lambda: batches().map(lambda images, _: images), r"\(images, truth\)"),
        (lambda: batches().take(0), "no batches"),
    ],
)
def test_data_that_the_callback_cannot_use(make_data, message):
    def score():
        callback = tf_roi.callbacks.Evaluate(make_data(), make_metric())
        callback.set_model(Detector())
        callback.on_epoch_end(0, {})

    with pytest.raises(ValueError, match=message):
        score()


def test_detections_can_be_drawn():
    boxes, scores = tf.constant([[4.0, 6, 20, 30], [5, 6, 20, 30]]), tf.constant([0.9, 0.8])
    for given in [(boxes, scores), (boxes[None], scores[None])]:
        found = tf_roi.non_max_suppression(*given, 3, box_format="xyxy")
        [picture] = keras.visualization.draw_bounding_boxes(
            tf.zeros([1, 40, 40, 3], tf.uint8), found.to_keras(), "xyxy", line_thickness=1
        )
        rows, columns, _ = picture.nonzero()
        assert [columns.min(), rows.min(), columns.max(), rows.max()] == [4, 6, 20, 30]
