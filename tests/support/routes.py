"""Every way to run a function but an eager call of the kernels.

Each takes a folder, the function and arrays.
"""

import numpy as np
import onnxruntime
import openvino
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

import tf_roi

# docs/export.md has this, and the way around it.
OPENVINO_S_FAULT = "not enough registers"


def specs_of(arrays, knows_sizes=True):
    """Without `knows_sizes`, only the last dimension is known."""
    return [
        tf.TensorSpec(x.shape if knows_sizes else [*[None] * (x.ndim - 1), *x.shape[-1:]], x.dtype)
        for x in arrays
    ]


def run_onnx(path, arrays):
    runtime = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [x.name for x in runtime.get_inputs()]
    return runtime.run(None, dict(zip(names, map(np.asarray, arrays), strict=True)))


def run_openvino(path, arrays):
    core, settings = openvino.Core(), {"INFERENCE_PRECISION_HINT": "f32"}
    try:
        model = core.compile_model(str(path), "CPU", settings)
    except RuntimeError as error:
        if OPENVINO_S_FAULT not in str(error):
            raise
        model = core.compile_model(str(path), "CPU", settings | {"SNIPPETS_MODE": "DISABLE"})
    return list(model(list(arrays)).values())


def run_litert(model, arrays):
    """By position."""
    interpreter = Interpreter(model_content=model)
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(x["index"]) for x in interpreter.get_output_details()]


def kernels_under_xla(folder, function, arrays):
    return tf.nest.flatten(tf.function(function, jit_compile=True, autograph=False)(*arrays))


def eager_stock(folder, function, arrays):
    with tf_roi.portable():
        return tf.nest.flatten(function(*arrays))


def stock(folder, function, arrays, compiles=False):
    with tf_roi.portable():
        traced = tf.function(
            function, specs_of(arrays, False), jit_compile=compiles, autograph=False
        )
        return tf.nest.flatten(traced(*arrays))


def xla(folder, function, arrays):
    return stock(folder, function, arrays, compiles=True)


def onnx_runtime(folder, function, arrays):
    tf_roi.onnx.export(function, folder / "model.onnx", specs_of(arrays, False))
    return run_onnx(folder / "model.onnx", arrays)


def open_vino(folder, function, arrays):
    tf_roi.onnx.export(function, folder / "model.onnx", specs_of(arrays))
    return run_openvino(folder / "model.onnx", arrays)


def litert(folder, function, arrays, **quantizing):
    tf_roi.litert.export(function, folder / "model.tflite", specs_of(arrays), **quantizing)
    return run_litert((folder / "model.tflite").read_bytes(), arrays)


def tensorflow_s_float16(folder, function, arrays):
    with tf_roi.portable():
        traced = tf.function(lambda *x: tf.nest.flatten(function(*x)), autograph=False)
        traced = traced.get_concrete_function(*specs_of(arrays))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_types = [tf.float16]
    run = Interpreter(model_content=converter.convert()).get_signature_runner()
    results = run(**dict(zip(sorted(run.get_input_details()), arrays, strict=True)))
    return [results[f"output_{i}"] for i in range(len(results))]


WITH_GRADIENTS = [kernels_under_xla, eager_stock, stock, xla]
ALL = [*WITH_GRADIENTS, onnx_runtime, open_vino, litert, tensorflow_s_float16]


def are_finite(arrays):
    return all(np.isfinite(x).all() for x in arrays)


def assert_agrees(route, folder, function, arrays, tolerance=1e-4):
    """Returns the kernels' results."""
    expected = tf.nest.flatten(function(*arrays))
    for found, wanted in zip(route(folder, function, arrays), expected, strict=True):
        found, wanted = np.asarray(found), np.asarray(wanted)
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        if wanted.dtype.kind == "f":
            noise = max(tolerance, 2 * float(np.finfo(wanted.dtype).eps))
            np.testing.assert_allclose(found, wanted, noise, noise)
        else:
            np.testing.assert_array_equal(found, wanted)
    return expected


def assert_shows_bad_data(route, folder, function, arrays):
    """With an error, or where there can be none, with NaN."""
    try:
        results = route(folder, function, arrays)
    except tf.errors.OpError:
        if route is not kernels_under_xla:
            raise
    else:
        assert any(np.isnan(x).any() for x in results)
