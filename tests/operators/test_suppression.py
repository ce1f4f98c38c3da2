"""What the conformance cases of suppression leave out: its other arguments, and hard inputs."""

import contextlib

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.cases import rotated, suppression
from tests.support import derivatives, helpers, keras_helpers, side_by_side
from tests.support.programs import XYXY, assert_all_close

pytestmark = pytest.mark.usefixtures("device")
HALF_OVERLAP = [[0, 0, 4, 2], [0, 0, 2, 2]]


@pytest.fixture(params=["native", "stock"])
def form(request):
    with tf_roi.portable() if request.param == "stock" else contextlib.nullcontext():
        yield


def suppress(boxes, scores, max_detections=2, **settings):
    return tf_roi.non_max_suppression(boxes, scores, max_detections, **XYXY, **settings)


def random_inputs(classes=3):
    rng = np.random.default_rng(0)
    return np.float32(suppression.grid_boxes(rng, (2, 40))), rng.standard_normal(
        (2, 40, classes), "f"
    )


@pytest.mark.usefixtures("form")
class TestKnownMistakes:
    @pytest.mark.filterwarnings("ignore:boxes has type float16")
    def test_areas_do_not_overflow_in_float16(self):
        boxes = np.float16([[0, 0, 400, 300], [0, 0, 400, 270]])
        assert tf_roi.box_iou(boxes, boxes, **XYXY)[0, 1] == 0.9
        assert suppress(boxes, np.float16([0.9, 0.8])).counts == 1

    def test_an_iou_at_the_threshold_does_not_suppress(self):
        assert suppress(HALF_OVERLAP, [0.9, 0.8]).counts == 2

    def test_sigma_is_tensorflow_s(self):
        found = suppress(HALF_OVERLAP, [0.9, 0.8], soft_sigma=0.5)
        np.testing.assert_allclose(found.scores, [0.9, 0.62304], 0, 1e-5)

    def test_soft_suppression_applies_the_threshold_first(self):
        assert suppress(HALF_OVERLAP, [0.25, 0.1], soft_sigma=0.5, score_threshold=0.3).counts == 0

    def test_labels_are_compared_and_not_added_to_coordinates(self):
        boxes = np.float32([[-9e6, -9e6, -8e6, -8e6]] * 3)
        found = suppress(boxes, [3, 2, 1], 3, labels=[2**40, 2**40 + 1, 2**40])
        assert found.labels.numpy().tolist() == [2**40, 2**40 + 1, -1]

    def test_both_zeros_are_one_score(self):
        assert suppress(HALF_OVERLAP, [-0.0, 0.0]).indices.numpy().tolist() == [0, 1]


@pytest.mark.usefixtures("form")
@pytest.mark.parametrize("threshold", [None, 0, 0.5, 0.8, 1, tf.constant(0.8)])
@pytest.mark.parametrize("sigma", [0, 0.5])
def test_logits(threshold, sigma):
    boxes, logits = random_inputs()
    settings = {"max_detections": 99, "score_threshold": threshold, "soft_sigma": sigma}
    found = suppress(boxes, logits, from_logits=True, **settings)
    assert_all_close(found, suppress(boxes, tf.sigmoid(logits), **settings), 1e-6)


@pytest.mark.parametrize("compiles", [False, True])
def test_thresholds_as_inputs_need_one_trace(compiles):
    boxes, scores = random_inputs()

    @tf.function(input_signature=[tf.TensorSpec([])] * 2, jit_compile=compiles, autograph=False)
    def serve(iou, score):
        return suppress(boxes, scores, 30, iou_threshold=iou, score_threshold=score)

    for iou, score in [(0.1, -1.0), (0.6, 1.0)]:
        expected = suppress(boxes, scores, 30, iou_threshold=iou, score_threshold=score)
        assert_all_close(serve(iou, score), expected, 0)


def test_ragged_rows_and_keras_s_dict():
    (boxes, scores), counts, labels = random_inputs(), [31, 0], np.arange(80).reshape(2, 40) % 3
    rows, own, marks = (tf.RaggedTensor.from_tensor(x, counts) for x in (boxes, scores, labels))
    assert_all_close(suppress(rows, own, 9), suppress(boxes, scores, 9, boxes_per_image=counts), 0)
    expected = suppress(boxes, scores[..., 0], 9, labels=labels, boxes_per_image=counts)
    assert_all_close(suppress(rows, own[..., 0], 9, labels=marks), expected, 0)
    padded = {"boxes": boxes, "labels": tf.cast(marks.to_tensor(-1, shape=[2, 40]), tf.float32)}
    assert_all_close(suppress(padded, scores[..., 0], 9), expected, 0)
    with pytest.raises(TypeError, match="so scores must be too"):
        suppress(rows, scores)
    with pytest.raises(tf.errors.InvalidArgumentError, match="one entry for each box"):
        suppress(rows, tf.RaggedTensor.from_tensor(scores, [30, 1]))


def test_rows_that_depend_on_data_under_xla():
    """XLA pads them, and its padding must not be a candidate."""
    boxes, scores = (tf.constant(x[0]) for x in random_inputs())

    def run(keep):
        return suppress(tf.boolean_mask(boxes, keep), tf.boolean_mask(scores, keep), 50)

    assert_all_close(helpers.compiled(run)(tf.range(40) % 4 == 0), run(tf.range(40) % 4 == 0), 0)


@pytest.mark.parametrize("classes", [(), (3,)])
@pytest.mark.parametrize("sigma", [0, 0.5])
def test_gradient_of_rows_that_depend_on_data_under_xla(classes, sigma):
    boxes, scores = (tf.constant(x[0]) for x in random_inputs())
    scores = scores if classes else scores[:, 0]

    def run(boxes, scores, keep):
        with tf.GradientTape() as tape:
            tape.watch([boxes, scores])
            found = suppress(boxes[keep], scores[keep], 9, soft_sigma=sigma)
            loss = tf.reduce_sum(tf.sin(found.boxes)) + tf.reduce_sum(tf.sin(found.scores))
        return list(map(tf.convert_to_tensor, tape.gradient(loss, [boxes, scores])))

    program = helpers.compiled(run)
    for keep in (tf.range(40) % 8 == 1, tf.zeros(40, bool)):
        assert_all_close(program(boxes, scores, keep), run(boxes, scores, keep))


@pytest.mark.parametrize("wrap", [lambda run: run, helpers.with_unknown_shapes])
def test_a_box_gets_the_gradient_of_every_class_that_keeps_it(wrap):
    def run(boxes, scores):
        with tf.GradientTape() as tape:
            tape.watch(boxes)
            found = suppress(boxes, scores, 30, score_threshold=0)
        return tape.gradient(found.boxes, boxes)

    scores = np.float32(np.arange(13) < [[13], [0], [6], [1]])
    found = wrap(run)(tf.zeros([4, 4]), tf.constant(scores))
    np.testing.assert_array_equal(found, np.outer(scores.sum(1), np.ones(4)))


@pytest.mark.usefixtures("form")
def test_a_nan_logit_has_no_gradient():
    logits = tf.constant([[1, np.nan, 0, np.nan]])
    with tf.GradientTape() as tape:
        tape.watch(logits)
        settings = {"soft_sigma": 0.5, "from_logits": True, "boxes_per_image": [3]}
        found = suppress([HALF_OVERLAP * 2], logits, **settings)
    assert np.sign(tape.gradient(found.scores, logits)).tolist() == [[1, 0, 1, 0]]


@pytest.mark.vector_loops
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_volumes_that_are_spread_along_one_axis(axis):
    """The kept ones then go to leaves by that axis."""
    rng = np.random.default_rng(0)
    boxes = rotated.random_cuboids(rng, (1, 900, 1), 2)
    boxes[..., axis::3] += rng.integers(0, 700, (1, 900, 1, 1))
    settings = {"max_detections": 900, "iou_threshold": 0.1}
    case = suppression.SuppressionCase(
        boxes, rng.random((1, 900, 1)), settings, box_format="xyzxyz"
    )
    helpers.conforms(case)


@pytest.mark.parametrize("check", derivatives.JOINT_CHECKS[::2])
@pytest.mark.parametrize("settings", [{}, {"soft_sigma": 0.4}, {"from_logits": True}])
@pytest.mark.usefixtures("form")
def test_gradient_of_the_scores(check, settings):
    boxes, scores = (np.float64(x[:, :7] / 2) for x in random_inputs(2))
    check(lambda x: suppress(boxes // 2, x, 9, **settings).scores, tf.constant(scores))


@pytest.mark.vector_loops
@pytest.mark.parametrize("best_class_only", [False, True])
def test_large_input_agrees_with_the_reference(best_class_only):
    """Enough for a sampled cut, several threads and hundreds of leaves."""
    settings = {"max_detections": 1500, "best_class_only": best_class_only, "across_classes": True}
    helpers.conforms(suppression.crowd(1, 7000, 20, 150, max_candidates=5000, **settings))


def test_bad_input_in_stock_ops_gives_nan():
    boxes, scores = random_inputs()
    with tf_roi.portable():
        found = suppress(boxes, scores, boxes_per_image=[41, 40])
        assert np.isnan(suppress(boxes, scores, iou_threshold=tf.constant(2.0)).scores).all()
    assert np.isnan(found.scores).all(1).tolist() == (found.counts == 0).numpy().tolist() == [1, 0]


def test_layer_under_mixed_precision_and_saved(tmp_path):
    boxes, scores = random_inputs()
    with keras_helpers.dtype_policy("mixed_bfloat16"):
        inputs = [keras.Input((None, 4)), keras.Input((None, 3))]
        layer = tf_roi.layers.NonMaxSuppression(5, max_per_class=np.int64(2), **XYXY)
        model = keras.Model(inputs, layer(*inputs))
    model.save(tmp_path / "model.keras")
    given, expected = [boxes + 1000.3, scores], suppress(boxes + 1000.3, scores, 5, max_per_class=2)
    assert_all_close(model.predict(given, verbose=0), expected, 0)
    assert_all_close(keras.saving.load_model(tmp_path / "model.keras")(given), expected, 0)


def test_blocks_that_wait_for_each_other(built):
    """Hard suppression's on a GPU. One block would otherwise take all of the chunks."""
    names = "*chunks*", "chain", "crowd", "crowd_of*", "second*"
    done = side_by_side.run(built, *(f"suppression_{name}" for name in names))
    assert done.returncode == 0, done.stderr
