"""The stock forms: the same cases as the kernels, and the switch that chooses them."""

import dataclasses
import re

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests import records
from tests.cases import numbers, roi_align, roi_pool
from tests.support import derivatives, helpers, processes, programs
from tests.support.helpers import compiled
from tests.support.programs import XYXY, assert_all_close, with_gradient
from tf_roi.core.maths import tensors

CASES = records.samples()


@pytest.fixture
def portable():
    with tf_roi.portable():
        yield


def with_unknown_sizes(function):
    def call(*inputs):
        specs = tf.nest.map_structure(
            lambda x: tf.TensorSpec([None] * x.shape.rank, x.dtype), inputs
        )
        traced = tf.function(function, input_signature=specs, autograph=False)
        assert not native_ops(traced.get_concrete_function())
        return traced(*inputs)

    return call


def native_ops(function):
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    return [node.op for node in nodes if node.op.startswith("TfRoi")]


def _wrap_for(name):
    """Thousands of steps take too long eagerly."""
    is_long = re.search("long_bins|dense_samples|crowd$|volume_3", name)
    return with_unknown_sizes if is_long else lambda function: function


def _edges_and_slow(count):
    """Drawn calls take the same routes, so the quick run needs only the edges."""
    edges, names = (records.samples(x, lambda record: record.stock_edges) for x in (0, count))
    return [helpers.slow_if(x not in edges, x) for x in names]


def _quick_or_slow(name):
    """The quick run takes five random cases of a record. Only the kernels have tiles."""
    return helpers.slow_if(re.search(r"random_([5-9]|\d\d)|many_tiles", name), name)


@pytest.mark.parametrize("name", list(map(_quick_or_slow, CASES)))
def test_conformance(name, portable):
    helpers.conforms(CASES[name], _wrap_for(name))


@pytest.mark.parametrize("name", _edges_and_slow(5))
def test_conformance_in_a_graph(name, portable):
    helpers.conforms(CASES[name], with_unknown_sizes)


@pytest.mark.parametrize("name", _edges_and_slow(3))
def test_conformance_under_xla(name, portable):
    case = CASES[name]
    if not case.stock_gradient_compiles:
        # Adaptive averaging: its crops compile, and so does its gradient once the advice is taken.
        crops = helpers.as_arrays(compiled(case.call)(*case.arguments(helpers.tensor)), case.dtype)
        numbers.assert_close(crops, case.expected[0], case.dtype)
        with pytest.raises(ValueError, match="Set sampling_ratio"):
            helpers.conforms(case, compiled)
        if case.operator == "roi_pool":
            return
        case = dataclasses.replace(case, sampling_ratio=2, mode="avg")
    helpers.conforms(case, compiled)


@pytest.mark.parametrize("name", roi_align.box_gradient_cases())
@pytest.mark.only_for("roi_align")
def test_box_gradient(name, portable):
    helpers.box_gradient_conforms(roi_align.cases()[name], _wrap_for(name))


@pytest.mark.parametrize("name", list(roi_pool.cases())[:10])
def test_argmax(name, portable):
    case = roi_pool.cases()[name]
    maps, boxes, indices = case.arguments(helpers.tensor)
    case.check_argmax(case.call(maps, boxes, indices | {"return_argmax": True})[1].numpy())


@pytest.fixture(params=[-2, 1])
def rough_division(request, monkeypatch):
    """Makes quotients some units in the last place too small or too large, as a GPU's XLA can."""

    def rough(values, divisor):
        return values / divisor * (1 + request.param * np.finfo(values.dtype.as_numpy_dtype).eps)

    monkeypatch.setattr(tensors, "_device_quotient", rough)


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function, compiled])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_division_is_correctly_rounded_on_any_device(rough_division, dtype, wrap):
    counts, rng = [1, 3, 7, 14, 49, 1000, 4095, 4096], np.random.default_rng(0)
    values = np.r_[np.arange(-9, 20_000), rng.uniform(0, 500, 20_000), 1e9, 1e18].astype(dtype)
    found = wrap(lambda x: [tensors.divide(x, count) for count in counts])(tf.constant(values))
    np.testing.assert_array_equal(found, [values / dtype(count) for count in counts])


def test_bins_and_sample_counts_do_not_depend_on_the_division(rough_division, portable):
    """Sides that the bins divide exactly are where `ceil` and `floor` would jump."""
    maps = np.random.default_rng(0).standard_normal((1, 60, 60, 2))
    boxes = [[0, 1, side, side + 1] for side in (6, 7, 13, 14, 21, 49, 56)]
    for kind in (roi_align.AlignCase, roi_pool.RoiPoolCase):
        helpers.conforms(kind([maps], boxes, [0] * len(boxes), (7, 7)))


@pytest.mark.only_for
def test_second_derivative():
    maps, boxes = (tf.constant(x, tf.float64) for x in programs.inputs())
    second = derivatives.gradient_of(
        derivatives.gradient_of(lambda x: programs.every_function(x, boxes))
    )
    expected = second(maps)
    with tf_roi.portable():
        assert_all_close(second(maps), expected, 1e-10)


@pytest.mark.parametrize("function", [tf_roi.roi_align, tf_roi.roi_pool])
@pytest.mark.parametrize(
    ("arguments", "is_bad"),
    [
        ({"boxes": [[0, 0, 1, 1], [0, np.nan, 1, 1]]}, [False, True]),
        ({"box_indices": [2**32, -1]}, [True, False]),
        ({"boxes_per_image": [3]}, [True, True]),
        ({"boxes": [[0.5, 0, 0, 1, 1], [0, 0, 0, 1, 1]]}, [True, False]),
        ({"features": helpers.ramp(0, 2)}, [True, True]),
    ],
)
def test_bad_box_gives_nan(function, arguments, is_bad, portable):
    given = {"features": helpers.ramp(2, 2), "boxes": [[0, 0, 1, 1]] * 2} | arguments
    assert np.isnan(function(**given, output_size=1, **XYXY)).ravel().tolist() == is_bad


def test_bad_unpool_index_is_skipped(portable):
    maps = tf_roi.max_unpool(
        helpers.ramp(1, 3) + 1, np.reshape([2, 2**32, 1], (1, 1, 3, 1)), (1, 2)
    )
    assert maps.numpy().ravel().tolist() == [0, 3]


def test_wrong_shapes_get_the_same_errors(portable):
    with pytest.raises(ValueError, match=r"boxes has shape \[1, 3\]"):
        tf_roi.roi_align(helpers.ramp(2, 2), [[0, 0, 1]], 1, **XYXY)


def test_what_was_traced_before_is_traced_again():
    inputs, inner = programs.inputs(), tf.function(lambda x, y: tf_roi.roi_pool(x, y, 2, **XYXY))
    outer = tf.function(with_gradient(inner))
    expected = outer(*inputs)
    with tf_roi.portable():
        assert not native_ops(outer.get_concrete_function(*inputs))
        assert_all_close(outer(*inputs), expected)
    assert native_ops(outer.get_concrete_function(*inputs))


@pytest.mark.only_for("roi_align")
def test_xla_ends_compiling_a_volume_of_one_slice():
    """In a process of its own, which can be stopped. Fused whole, this never compiled."""
    processes.run_python("""
        import numpy as np, tensorflow as tf, tf_roi
        from tests.support import routes

        def box_gradient(volumes, boxes):
            with tf.GradientTape() as tape:
                tape.watch(boxes := tf.convert_to_tensor(boxes))
                crops = tf_roi.roi_align(
                    volumes, boxes, 2, box_format="xyzxyz", spatial_scale=(1, 0.5, 0.7),
                    sampling_ratio=3, aligned=False,
                )
            return crops, tape.gradient(crops, boxes)

        rng = np.random.default_rng(0)
        volumes, corners = rng.random((5, 1, 5, 9, 2), "f"), rng.random((10, 3), "f")
        boxes = np.hstack([np.zeros((10, 1), "f"), corners, corners + 2])
        routes.assert_agrees(routes.xla, None, box_gradient, [volumes, boxes])
    """)


@pytest.mark.only_for("roi_align")
def test_memory_is_a_few_times_the_tensors():
    code = """
        import numpy as np, tensorflow as tf, tf_roi
        from harness.boxes import random_boxes
        from harness.memory import peak_bytes

        boxes = random_boxes(np.random.default_rng(0), 128, (50, 50), (2, 44))
        inputs = tf.random.normal([1, 50, 50, 256]), tf.constant(boxes)
        for ratio in (2, 0):
            crop = lambda *x: tf_roi.roi_align(*x, 14, box_format="xyxy", sampling_ratio=ratio)
            with tf_roi.portable():
                run = tf.function(crop, autograph=False).get_concrete_function(*inputs)
            peak, crops = peak_bytes(lambda: run(*inputs))
            print(peak / (inputs[0].numpy().nbytes + crops.numpy().nbytes))
    """
    output = processes.run_python(
        code, fresh=True, TF_ENABLE_ONEDNN_OPTS="0", MALLOC_MMAP_THRESHOLD_="65536"
    )
    print(output)
    shares = [float(times) for times in output.split()]
    assert len(shares) == 2
    assert 0.5 < min(shares) <= max(shares) < 7
