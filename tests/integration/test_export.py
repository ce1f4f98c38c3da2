"""Models that leave Python or the package: SavedModel, LiteRT, ONNX and the C API."""

import shutil
import subprocess
import sys

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

import tf_roi
from tests import records
from tests.support import helpers, processes, programs
from tests.support.programs import assert_all_close
from tests.support.routes import run_onnx

USES = records.gather(lambda record: record.exports())
ONNX_OPS = {op for x in records.OF_EVERY_FAMILY for _, own in x.exports().values() for op in own}
CASES = records.samples(9)
FIRST, OTHER = programs.inputs(), programs.inputs(3, 5, (6, 14), seed=1)


def model_of(use, shapes=((None, None, None, 4), (None, None, 4))):
    inputs = [
        keras.Input(batch_shape=shape, name=name)
        for shape, name in zip(shapes, ("maps", "boxes"), strict=True)
    ]
    results = tf.nest.flatten(USES[use][0](*inputs))
    # Every input must reach an output.
    return keras.Model(inputs, [*results, *(keras.ops.sum(x) for x in inputs)])


@pytest.mark.parametrize("uses", [[], pytest.param(USES, marks=pytest.mark.slow)])
@pytest.mark.only_for
def test_portable_saved_models_run_without_the_package(uses, tmp_path):
    """One model has every layer, and `test_litert` exports the uses in stock ops too."""
    whole = programs.every_layer()
    whole.predict(FIRST, verbose=0)  # So it has been traced with the native ops.
    models = {"whole": whole} | {use: model_of(use) for use in uses}
    with tf_roi.portable():
        for name, model in models.items():
            model.export(tmp_path / name, verbose=False)
    np.savez(tmp_path / "inputs.npz", *OTHER)
    code = """
        import sys, numpy as np, tensorflow as tf
        inputs = list(np.load(f"{sys.argv[1]}/inputs.npz").values())
        for name in sys.argv[2:]:
            model = tf.saved_model.load(f"{sys.argv[1]}/{name}")
            np.savez(f"{sys.argv[1]}/{name}.npz", *tf.nest.flatten(model.serve(inputs)))
        assert "tf_roi" not in sys.modules
    """
    processes.run_python(code, tmp_path, *models)
    for name, model in models.items():
        assert_all_close(list(np.load(tmp_path / f"{name}.npz").values()), model(OTHER))


def _uses(quick):
    return [helpers.slow_if(use not in quick, use) for use in USES]


# Drawn calls take this converter too, so the quick run needs one use of each record's layers.
@pytest.mark.parametrize("use", _uses(records.gather(lambda x: dict([*x.exports().items()][:1]))))
def test_litert(use, tmp_path):
    model = model_of(use, [x.shape for x in FIRST])
    with tf_roi.portable():
        model.export(tmp_path, verbose=False)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path), ["serving_default"])
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    run = Interpreter(model_content=converter.convert()).get_signature_runner()
    found = run(maps=FIRST[0], boxes=FIRST[1])
    assert_all_close([found[f"output_{i}"] for i in range(len(found))], model(FIRST))


def _op_types(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from _op_types(attribute.g)


@pytest.mark.parametrize("use", _uses([use for use, (_, onnx_ops) in USES.items() if onnx_ops]))
def test_onnx(use, tmp_path):
    model, path = model_of(use), tmp_path / "model.onnx"
    tf_roi.onnx.export(model, path)
    assert set(_op_types(onnx.load(path).graph)) & ONNX_OPS == USES[use][1]
    for inputs in (FIRST, OTHER, programs.inputs(boxes=0)):
        assert_all_close(run_onnx(path, inputs), model(inputs))


def _is_finite_float32(case):
    first = tf.nest.flatten(case.arguments(lambda array, _: array)[0])
    return case.dtype == "float32" and all(np.isfinite(array).all() for array in first)


def _cases_for_onnx():
    """Drawn calls take this route too, so the quick run needs few."""
    quick = records.samples(1)
    names = [name for name, case in CASES.items() if _is_finite_float32(case)]
    return [helpers.slow_if(x not in quick, x) for x in names]


@pytest.mark.parametrize("name", _cases_for_onnx())
def test_onnx_conformance(name, tmp_path):
    """The cases have NaN in their padding, inverted boxes, and every batching form."""
    case, path = CASES[name], tmp_path / "model.onnx"
    forward, inputs = case.call, case.arguments(helpers.tensor)
    tf_roi.onnx.export(forward, path, tf.nest.map_structure(tf.TensorSpec.from_tensor, inputs))
    assert_all_close(run_onnx(path, tf.nest.flatten(inputs)), forward(*inputs))


@pytest.mark.parametrize("known", [[3, 0, 4], [None, None, 4]])
def test_onnx_reads_a_0_in_a_constant_shape_as_empty(known, tmp_path):
    def reshape(x):
        return tf.reshape(x + 1, [0, 6]), tf.reduce_sum(tf.reshape(x, [5, 4, 0]), 2)

    path, empty = tmp_path / "model.onnx", np.ones((3, 0, 4), "f")
    tf_roi.onnx.export(reshape, path, [tf.TensorSpec(known)])
    assert_all_close(run_onnx(path, [empty]), reshape(empty))


def test_what_onnx_cannot_express_is_refused(tmp_path):
    path, spec = tmp_path / "model.onnx", [tf.TensorSpec([1, 4, 4, 1])]
    with pytest.raises(ValueError, match="opset is 15"):
        tf_roi.onnx.export(tf_roi.max_pool_with_mask, path, spec, opset=15)
    with pytest.raises(ValueError, match="input_signature is needed"):
        tf_roi.onnx.export(tf_roi.max_pool_with_mask, path)
    with pytest.raises(TypeError, match="flat ones with boxes_per_image"):
        tf_roi.onnx.export(tf.identity, path, [tf.RaggedTensorSpec([None, None, 4])])
    with pytest.raises(ValueError, match="Digamma"):
        tf_roi.onnx.export(tf.math.digamma, path, spec)
    frozen = tf.function(lambda x: tf_roi.max_pool_with_mask(x)).get_concrete_function(*spec)
    with pytest.raises(ValueError, match="cannot be traced again"):
        tf_roi.onnx.export(frozen, path, spec)
    assert not path.exists()


@pytest.mark.only_for
def test_serving_from_c(tmp_path):
    # The usual linker takes ten seconds over TensorFlow's symbols.
    linker = ["LDFLAGS=-fuse-ld=gold"] if shutil.which("ld.gold") else []
    done = subprocess.run(
        [
            "make",
            "--silent",
            "-C",
            processes.ROOT / "examples" / "serving",
            f"OUT={tmp_path}",
            f"PYTHON={sys.executable}",
            *linker,
        ],
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines()[-1:] == ["5 6 9 10"], done.stdout + done.stderr
    without = subprocess.run(
        [tmp_path / "serve", tmp_path / "model"], capture_output=True, text=True
    )
    assert "Op type not registered 'TfRoi>RoiAlign'" in without.stderr
