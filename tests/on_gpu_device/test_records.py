"""Every record on TensorFlow's own GPU device: its values, its stream, and no wait for the host."""

import collections
import contextlib
import ctypes
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests import records
from tests.support import helpers, programs
from tests.support.programs import XYXY, assert_all_close
from tf_roi._library import OP_NAMES
from tf_roi.families.sampling import convolution

_TAKE_LOG = ctypes.CDLL("libcuda.so.1").TfRoiDriverTakeLog
_TAKE_LOG.restype = ctypes.c_char_p

MODES = {
    "eager": lambda function: function,
    "graph": tf.function(autograph=False),
    "unknown_shapes": helpers.with_unknown_shapes,
    "xla": helpers.compiled,
}
each_mode = pytest.mark.parametrize("mode", MODES)
CASES = records.samples(10, lambda record: record.kernel_edges)


@contextlib.contextmanager
def logged():
    """Gives (detail, stream) of what the device did inside, by kind: `ours` for our launches,
    `skipped` for TensorFlow's own, `to_host` for copies, and `wait`."""
    events = collections.defaultdict(list)
    _TAKE_LOG()
    yield events
    for line in _TAKE_LOG().decode().splitlines():
        kind, *rest = line.split("\t")
        events[kind].append(tuple(rest))


@pytest.fixture(scope="module")
def compute_stream():
    with tf.device("GPU:0"), logged() as events:
        tf.constant([1.0, 2]) + tf.constant([3.0, 4])
    [(_, stream)] = events["skipped"]
    return stream


def streams_of(events):
    return {stream for _, stream in events["ours"]}


@each_mode
@pytest.mark.parametrize("name", CASES)
def test_conformance(name, mode, compute_stream):
    case = CASES[name]
    with tf.device("GPU:0"), logged() as events:
        results = helpers.run_case(case, MODES[mode])
    # The double does not compute TensorFlow's own kernels. XLA runs one if all results are empty,
    # and in 2.20 if any is.
    are_empty = [x.shape.num_elements() == 0 for x in tf.nest.flatten(results)]
    xla_copies = any(are_empty) if tf.__version__.startswith("2.20.") else all(are_empty)
    if not (mode == "xla" and xla_copies):
        assert events["skipped"] == []
    case.check(*helpers.as_arrays(results, case.dtype))
    assert streams_of(events) <= {compute_stream}
    assert events["ours"] or not results[0].shape.num_elements()
    # TensorFlow itself brings the int32 results of a function to the host, unless XLA compiles it.
    masks = [x for x in tf.nest.flatten(results) if x.dtype == tf.int32]
    expected = [x.numpy().nbytes for x in masks if mode in ("graph", "unknown_shapes")]
    assert [int(size) for size, _ in events["to_host"]] == expected


def ours_alone_on_the_gpu(function):
    """For tracing. The double cannot compute TensorFlow's own ops, so those stay on the CPU."""

    def placed(*arguments):
        with tf.compat.v1.device(lambda op: "/GPU:0" if op.type in OP_NAMES else "/CPU:0"):
            return function(*arguments)

    return placed


def test_every_op_gives_the_cpu_s_result(compute_stream):
    with tf.device("CPU:0"):
        inputs = [tf.constant(x) for x in programs.inputs()]
        expected = programs.every_op(*inputs)
    with logged() as events:
        found = tf.function(ours_alone_on_the_gpu(programs.every_op), autograph=False)(*inputs)
    assert (events["skipped"], streams_of(events)) == ([], {compute_stream})
    assert_all_close(found, expected, 1e-4)


def with_unknown_sizes(function):
    def call(*inputs):
        specs = [tf.TensorSpec([None] * (x.shape.rank - 1) + [x.shape[-1]]) for x in inputs]
        return tf.function(function, specs, autograph=False)(*inputs)

    return call


def int32_mask(maps, boxes):
    layers = tf_roi.layers
    values, indices = layers.MaxPoolWithMask(index_dtype="int32")(maps)
    return layers.MaxUnpool()(values, indices, like=maps)


def proposals_and_samples(maps, boxes):
    anchors = tf_roi.make_anchors(
        [tf.shape(maps)[1:3]], strides=[1], sizes=[3], aspect_ratios=[1], **XYXY
    )
    found = tf_roi.propose_boxes(
        anchors, [maps], [maps[..., 0]], (9, 11), 5, from_logits=True, **XYXY
    )
    matches = tf_roi.match_boxes(
        found.boxes, boxes, thresholds=0.5, anchors_per_image=found.counts, **XYXY
    )
    samples = tf_roi.sample_matches(matches.states, 4, seed=[1, 2])
    return maps[:, 0, 0] * tf.cast(samples.indices, tf.float32)


def deformable_convolution(maps, boxes):
    """The double has no cuBLAS, so a slice stands in for the matrix product."""
    offsets = boxes[:, :1, None] * np.ones((2, 2, 1))
    with mock.patch.object(convolution, "_multiply", lambda columns, _: columns[:, 0]):
        return tf_roi.deform_conv2d(maps[:, :2, :3], offsets, np.ones((1, 2, 4, 4)))


PROGRAMS = {record.name: record.program for record in records.ALL} | {
    function.__name__: function
    for function in (int32_mask, proposals_and_samples, deformable_convolution)
}


@each_mode
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_host_never_waits(name, mode, compute_stream):
    """With two orders of derivatives. TensorFlow's ops take part, so the values mean nothing."""
    wrap = with_unknown_sizes if mode == "unknown_shapes" else MODES[mode]
    run = wrap(lambda maps, boxes: programs.derivatives_of(PROGRAMS[name], maps, boxes))
    with tf.device("GPU:0"):
        inputs = [tf.constant(x) for x in programs.inputs()]
        if mode == "xla":
            run(*inputs)  # Compiling waits, for the program's constants to arrive.
        with logged() as events:
            run(*inputs)
    assert streams_of(events) == {compute_stream}
    assert (events["to_host"], events["wait"]) == ([], [])


def test_keras_training_step(compute_stream):
    def train(place):
        with tf.device("CPU:0"):
            model = programs.every_layer()
            model.train_step = place(model.train_step)
            model.compile("sgd", "mse", jit_compile=False)
            model.train_on_batch(programs.inputs(), np.ones((2, 3, 2, 2, 4), "f"))
        return model.get_weights()

    with logged() as events:
        found = train(ours_alone_on_the_gpu)
    assert (events["skipped"], streams_of(events)) == ([], {compute_stream})
    with logged() as events:
        expected = train(lambda step: step)
    assert streams_of(events) == set()
    assert_all_close(found, expected)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("9", r"a CUDA call failed: the emulator's error(?!\.)"),
        ("209", "without code for this GPU.*TF_ROI_CUDA_ARCHITECTURES=native pip install"),
        ("35", "driver is too old.*pip install"),
    ],
)
def test_bad_box_gives_nan_and_a_failed_launch_is_an_error(monkeypatch, code, message):
    def align(boxes):
        with tf.device("GPU:0"):
            return tf_roi.roi_align(helpers.ramp(4, 4), np.float32(boxes), 1, **XYXY).numpy()

    boxes = np.array([[1, 1, 3, 3], [0, 0, np.inf, 1]])
    np.testing.assert_array_equal(align(boxes).ravel(), [7.5, np.nan])
    monkeypatch.setenv("TF_ROI_FAIL_LAUNCHES", code)
    with pytest.raises(tf.errors.InternalError, match=message):
        align(boxes)
    assert len(align(boxes[:0])) == 0  # Launches nothing.
