"""Each use of TensorFlow's internals still does what the package needs, and there is no other."""

import contextvars
import re

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.support import helpers, processes
from tf_roi import _tf_private

pytestmark = pytest.mark.only_for()

ONE = tf.constant(1.0)


@pytest.fixture(scope="module")
def recorded_op():
    """What a gradient function gets from an eager tape that watches one of two inputs."""
    seen = []

    def spy(op, position):
        seen.append(op)
        return True

    maps = tf.constant(helpers.ramp(2, 2))
    with tf.GradientTape() as tape:
        tape.watch(maps)
        crops = tf_roi.roi_align(maps, [[0, 0, 1, 1]], (3, 2), box_format="xyxy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_tf_private, "wants_gradient", spy)
        tape.gradient(crops, maps)
    return seen[0]


def test_attribute_reader(recorded_op):
    read = _tf_private.attribute_reader(recorded_op)
    assert read != recorded_op.get_attr  # It would still work, but slowly.
    assert (tuple(read("output_size")), read("num_levels")) == ((3, 2), 1)


def test_wants_gradient(recorded_op):
    assert [_tf_private.wants_gradient(recorded_op, i) for i in (0, 1)] == [True, False]


def test_is_recorded():
    assert not _tf_private.is_recorded(ONE)
    with tf.GradientTape() as tape:
        assert not _tf_private.is_recorded(ONE)
        tape.watch(ONE)
        assert _tf_private.is_recorded(ONE)
    with tf.autodiff.ForwardAccumulator(ONE, ONE):
        assert _tf_private.is_recorded(ONE)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_is_compiling(jit_compile):
    def nested():
        return tf.function(lambda: tf.constant(_tf_private.is_compiling()))()

    assert not _tf_private.is_compiling()
    assert tf.function(nested, jit_compile=jit_compile)().numpy() == jit_compile


def test_record_values_only():
    with tf.GradientTape() as tape:
        tape.watch(ONE)
        values, other = _tf_private.record_values_only(
            lambda: (ONE * 2, ONE * 3), ONE, lambda gradient, other: gradient * other * 10
        )
        total = values + other
    assert tape.gradient(total, ONE) == 30  # Neither product was recorded.


def test_add_to_trace_key():
    state, traces = [None], []
    function = tf.function(lambda: traces.append(state[0]), autograph=False)
    _tf_private.add_to_trace_key(lambda: state[0])
    for state[0] in (None, "a", "b", "a", None):
        function()
    assert traces == [None, "a", "b"]


def test_with_rows_at_bound():
    def length(keep):
        return tf.size(_tf_private.with_rows_at_bound(tf.boolean_mask(tf.ones(3), keep)))

    assert helpers.compiled(length)(tf.constant([True, False, False])) == 3


def test_pass_context_to_replicas():
    _tf_private.pass_context_to_replicas()
    variable = contextvars.ContextVar("variable", default="unset")
    variable.set("set")
    assert tf.distribute.MirroredStrategy(["CPU:0"]).run(variable.get) == "set"


def test_vectorize_by_looping():
    maps = np.stack([helpers.ramp(2, 2), -helpers.ramp(2, 2)])
    _, indices = tf.vectorized_map(tf_roi.max_pool_with_mask, maps, fallback_to_while_loop=False)
    assert indices.numpy().ravel().tolist() == [3, 0]


def test_read_litert_model():
    function = tf.function(tf.add).get_concrete_function(ONE, ONE)
    data = bytearray(
        tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module()).convert()
    )
    _tf_private.read_litert_model(data).Subgraphs(0).InputsAsNumpy()[:] = 7
    assert _tf_private.read_litert_model(data).Subgraphs(0).Inputs(1) == 7


def test_deterministic_ops():
    code = """
        import pytest, tensorflow as tf
        from tf_roi import _tf_private
        with _tf_private.deterministic_ops(), pytest.raises(RuntimeError, match="determinism"):
            tf.random.normal([])
        tf.random.normal([])
    """
    processes.run_python(code)


def test_no_other_module_uses_internals():
    private = re.compile(r"tensorflow[.]python|\btf[.]python|\btf(\.\w+(\(\))?)*\._[a-z]")
    users = [
        str(path.relative_to(processes.ROOT))
        for folder in ("tf_roi", "tests", "benchmarks", "harness", "examples", "build_defs")
        for path in (processes.ROOT / folder).rglob("*.py")
        if private.search(path.read_text())
    ]
    assert users == ["tf_roi/_tf_private.py"]
