"""The ops inside programs that XLA compiles."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests import records
from tests.cases import roi_align
from tests.support import helpers, keras_helpers, processes, programs
from tests.support.helpers import compiled
from tests.support.programs import XYXY, assert_all_close, with_gradient
from tf_roi import _library

pytestmark = pytest.mark.usefixtures("device")
CASES = records.samples(12, lambda record: record.kernel_edges)


@pytest.mark.parametrize("name", CASES)
def test_conformance(name):
    helpers.conforms(CASES[name], compiled)


def test_every_op_is_a_custom_call_with_the_uncompiled_result():
    inputs, program = [tf.constant(x) for x in programs.inputs()], compiled(programs.every_op)
    assert_all_close(program(*inputs), programs.every_op(*inputs), 1e-4)
    text = program.experimental_get_compiler_ir(*inputs)(stage="optimized_hlo")
    called = set(re.findall(r'custom_call_target="tf_roi".*op = "(TfRoi>\w+)"', text))
    assert sorted(called) == records.op_names(records.OF_EVERY_FAMILY)


@pytest.mark.parametrize("name", list(roi_align.box_gradient_cases())[:5])
def test_box_gradient(name):
    helpers.box_gradient_conforms(roi_align.cases()[name], compiled)


@pytest.mark.only_for
def test_nested_functions_with_unknown_shapes():
    inputs = [tf.constant(x) for x in programs.inputs()]
    expected = with_gradient(programs.every_function)(*inputs)
    signature = [tf.TensorSpec([None] * 4), tf.TensorSpec([None] * 3)]
    for outer, inner in [(True, False), (False, True)]:
        nested = tf.function(programs.every_function, signature, jit_compile=inner)
        assert_all_close(tf.function(with_gradient(nested), jit_compile=outer)(*inputs), expected)


def test_output_size_as_an_argument():
    unpool = compiled(lambda size: tf_roi.max_unpool(helpers.ramp(1, 1) + 1, [[[[2]]]], size))
    for size in ([1, 3], [2, 2]):
        assert unpool(tf.constant(size)).numpy().ravel().tolist() == [0, 0, 1, 0][: np.prod(size)]


def _kept(rows, keep):
    return tf.boolean_mask(rows, keep)


def _column(maps, boxes, keep):
    return {"boxes": _kept(tf.concat([[[1.0], [0], [1], [1], [0]], boxes], 1), keep)}


def _counts(maps, boxes, keep):
    counts = tf.reduce_sum(tf.cast([keep[:2], keep[2:4]], tf.int32), 1)
    return {"boxes": _kept(boxes[:4], keep[:4]), "boxes_per_image": counts}


def _suppressed(maps, boxes, keep):
    finite = tf.where(keep[:, None], boxes, 0)
    chosen = tf.image.non_max_suppression(finite, tf.cast(keep, tf.float32), 5, 0.9, 0.5)
    return {"features": maps[:1], "boxes": tf.gather(boxes, chosen)}


DYNAMIC_FORMS = {
    "single": lambda maps, boxes, keep: {"features": maps[:1], "boxes": _kept(boxes, keep)},
    "indices": lambda maps, boxes, keep: {
        "boxes": _kept(boxes, keep),
        "box_indices": _kept([1, 0, 7, 1, 0], keep),
    },
    "column": _column,
    "counts": _counts,
    "padded": lambda maps, boxes, keep: {
        "boxes": tf.boolean_mask([boxes, boxes + 1], keep, axis=1)
    },
    "images": lambda maps, boxes, keep: {
        "features": _kept(maps, keep[:2]),
        "boxes": _kept(boxes[:2, None], keep[:2]),
    },
    "suppressed": _suppressed,
}


@pytest.mark.parametrize("function", [tf_roi.roi_align, tf_roi.roi_pool])
@pytest.mark.parametrize("form", DYNAMIC_FORMS)
def test_box_count_that_depends_on_data(function, form):
    """The rows that are dropped hold NaN, which XLA may leave in its padding."""
    maps, boxes = programs.inputs(boxes=5)

    def crop(maps, boxes, keep):
        return function(
            **{"features": maps} | DYNAMIC_FORMS[form](maps, boxes, keep), output_size=2, **XYXY
        )

    program = compiled(with_gradient(crop))
    for keep in np.array([[0, 1, 0, 1, 1], [1, 0, 0, 0, 0], [0] * 5], bool):
        inputs = [tf.constant(x) for x in (maps, np.where(keep[:, None], boxes[0], np.nan), keep)]
        assert_all_close(program(*inputs), with_gradient(crop)(*inputs))


def test_coding_and_pooling_of_rows_that_depend_on_data():
    def code(boxes, keep):
        kept = _kept(boxes, keep)
        deltas = tf_roi.encode_boxes(kept, kept + 1, pairwise=True, **XYXY)
        return tf_roi.decode_boxes(deltas / 2, boxes[0], **XYXY)

    def pool(maps, keep):
        return tf_roi.max_unpool(*tf_roi.max_pool_with_mask(_kept(maps, keep)), (9, 11))

    (maps, boxes), keep = programs.inputs(images=3), tf.constant([True, False, True])
    for function, first in [(code, tf.constant(boxes[0])), (pool, tf.constant(maps))]:
        assert_all_close(
            compiled(with_gradient(function))(first, keep), with_gradient(function)(first, keep)
        )


@pytest.mark.parametrize("function", [tf_roi.encode_boxes, tf_roi.box_iou])
@pytest.mark.parametrize("bound", [2, 3, 5])
def test_a_size_that_depends_on_data_broadcasts_by_its_true_value(function, bound):
    boxes, anchors = (tf.constant(programs.inputs(1, count)[1][0]) for count in (3, bound))

    def run(keep, keep_boxes):
        others = _kept(anchors + 0.5, keep)
        return [
            function(x, others, pairwise=False, **XYXY) for x in (boxes, _kept(boxes, keep_boxes))
        ]

    program = compiled(run)
    for count, boxes_kept in [(1, 2), (1, 1), (3, 1), (3, 3)][: 4 if bound > 2 else 2]:
        keeps = tf.range(bound) >= bound - count, tf.range(3) < boxes_kept
        assert_all_close(program(*keeps), run(*keeps))


@pytest.mark.usefixtures("cpu")
def test_a_size_that_depends_on_data_is_checked_by_its_true_value():
    maps, boxes = programs.inputs(boxes=5)
    crop = compiled(
        lambda keep: tf_roi.roi_align(maps, _kept(boxes[0], keep), 2, box_indices=[1, 0, 1], **XYXY)
    )
    expected = tf_roi.roi_align(maps, boxes[0, 2:], 2, box_indices=[1, 0, 1], **XYXY)
    assert_all_close(crop(tf.range(5) >= 2), expected)
    with pytest.raises(tf.errors.OpError, match=r"box_indices has shape \[3\].*each box: \[2\]"):
        crop(tf.range(5) >= 3)


_BY_TRUE_SIZE = {
    "indices": lambda maps, boxes, keep: tf_roi.roi_align(
        maps[keep], boxes[0], 2, box_indices=[0, 2, 1], **XYXY
    ),
    "column": lambda maps, boxes, keep: tf_roi.roi_pool(maps[keep], [[2, 0, 0, 3, 3]], 2, **XYXY),
    "crops": lambda maps, boxes, keep: tf_roi.roi_align(
        maps[:1], boxes[0][keep][None], 2, boxes_per_image=[3], **XYXY
    ),
    "suppression": lambda maps, boxes, keep: tf_roi.non_max_suppression(
        boxes[0][keep][None], boxes[0][keep][None], 2, boxes_per_image=[3], **XYXY
    ),
    "matching": lambda maps, boxes, keep: tf_roi.match_boxes(
        boxes[0][keep], boxes[:1], thresholds=0.5, anchors_per_image=[3], **XYXY
    ),
    "paste": lambda maps, boxes, keep: tf_roi.paste_masks(
        maps[keep][None, ..., 0], boxes[0][keep][None], 4, boxes_per_image=[3], **XYXY
    ),
}


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize("name", _BY_TRUE_SIZE)
def test_an_index_or_count_is_checked_against_a_true_size(name):
    inputs, run = list(map(tf.constant, programs.inputs(images=3))), _BY_TRUE_SIZE[name]
    program, every, some = compiled(run), tf.ones(3, bool), tf.constant([True, False, True])
    assert_all_close(program(*inputs, every), run(*inputs, every))
    for function in (run, program):
        with pytest.raises(tf.errors.OpError, match=r"is [23], but must be .*\b0(,| to) 2\b"):
            function(*inputs, some)


@pytest.mark.parametrize("axis", [1, 2])
def test_map_size_that_depends_on_data_is_refused(axis):
    pool = compiled(
        lambda keep: tf_roi.max_pool_with_mask(tf.boolean_mask(helpers.ramp(3, 3), keep, axis))
    )
    with pytest.raises(tf.errors.OpError, match="height or width of a map depends on data"):
        pool(tf.constant([True, False, True]))


@pytest.mark.usefixtures("cpu")
def test_bad_input_gets_the_same_messages():
    @tf.function(input_signature=[tf.TensorSpec(None)], jit_compile=True)
    def align(boxes):
        return tf_roi.roi_align(helpers.ramp(4, 4), boxes, 1, **XYXY)

    with pytest.raises(tf.errors.OpError, match=r"boxes\[1\] is \[0, nan, 1, 1\]"):
        align([[0, 0, 1, 1], [0, np.nan, 1, 1]])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"boxes has shape \[1, 3\]"):
        align([[0, 0, 1]])


@pytest.fixture
def pretend(monkeypatch):
    """Sets whether the library says that it has CUDA kernels, and whether TensorFlow sees a GPU."""

    def set_up(built_with_cuda, sees_gpu):
        devices = [tf.config.PhysicalDevice("", "GPU")] * sees_gpu
        monkeypatch.setitem(_library._BUILT, "cuda_architectures", ["sm_90"] * built_with_cuda)
        monkeypatch.setattr(tf.config, "list_physical_devices", lambda *_: devices)
        _library.supports_jit.cache_clear()

    yield set_up
    _library.supports_jit.cache_clear()


@pytest.mark.filterwarnings("ignore:TensorFlow sees a GPU")
@pytest.mark.parametrize(
    ("setting", "built_with_cuda", "sees_gpu", "policy", "compiles"),
    [
        # In the quick run, the tutorial trains that way.
        pytest.param(True, False, False, "float32", True, marks=pytest.mark.slow),
        ("auto", True, True, "mixed_bfloat16", True),
        # A GPU's program could not hold ops that have only a CPU kernel.
        ("auto", False, True, "float32", False),
    ],
)
@pytest.mark.only_for
def test_fit(setting, built_with_cuda, sees_gpu, policy, compiles, pretend):
    pretend(built_with_cuda, sees_gpu)
    with keras_helpers.dtype_policy(policy):
        model = programs.every_layer()
    batches = [
        (pair, np.ones((*pair[1].shape[:2], 2, 2, 4), "f"))
        for pair in (programs.inputs(), programs.inputs(boxes=0))
    ]
    keras_helpers.assert_learns(model, batches, jit_compile=setting)
    assert model.jit_compile is compiles


@pytest.mark.only_for
def test_without_a_gpu_keras_does_not_compile_unasked(pretend):
    pretend(built_with_cuda=False, sees_gpu=False)
    model = programs.every_layer()
    model.compile("sgd", "mse")
    assert model.jit_compile is False


@pytest.mark.only_for
def test_import_after_other_compiled_work():
    code = """
        import tensorflow as tf
        tf.function(tf.sin, jit_compile=True)(tf.ones(2) + 1)
        import tf_roi
        unpool = tf.function(tf_roi.max_unpool, jit_compile=True)
        print(unpool([[[[5.0]]]], [[[[1]]]], tf.constant([1, 2])).numpy().ravel())
    """
    assert processes.run_python(code).strip() == "[0. 5.]"


@pytest.mark.only_for
def test_layers_fall_back_without_the_xla_library(tmp_path):
    without = shutil.ignore_patterns("*_xla.so")
    shutil.copytree(Path(tf_roi.__file__).parent, tmp_path / "tf_roi", ignore=without)
    code = """
        import sys, warnings
        sys.path.insert(0, sys.argv[1])
        import numpy as np, tf_roi
        from tests.support import programs
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = programs.every_layer()
            model.compile("sgd", "mse", jit_compile=True)
            model.train_on_batch(programs.inputs(), np.ones((2, 3, 2, 2, 4)))
        print([str(warning.message) for warning in caught], tf_roi.build_info()["xla"])
    """
    output = processes.run_python(code, tmp_path)
    assert output.count("XLA library did not load") == 1
    assert output.split()[-1] == "False"
