"""Traces a model with the forms that suit ONNX, converts it, and checks the result."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tf_roi import forms, tracing
from tf_roi.settings import checks


def export(
    model_or_function: Callable[..., Any],
    path: str | os.PathLike[str],
    input_signature: Sequence[Any] | None = None,
    *,
    opset: int = 17,
) -> None:
    """Writes an ONNX model that needs no custom operator.

    Where ONNX's `RoiAlign`, `MaxRoiPool`, `MaxPool` or `MaxUnpool` means the same, it is used.
    Everything else takes its `portable` form.

    Args:
        model_or_function: A Keras model, a `tf.function` or a Python function.
        path: The file to write.
        input_signature: A `tf.TensorSpec`, or a structure of them, for each argument. A Functional
            model, or a `tf.function` with a signature, needs none. A model with several inputs
            takes them in one list, or as several entries.
        opset: From 16, the first whose `RoiAlign` can be aligned, to 18.

    Example:

    >>> import tempfile
    >>> features, boxes = keras.Input((None, None, 8)), keras.Input((None, 4))
    >>> crops = tf_roi.layers.RoIAlign(7, box_format="xyxy")(features, boxes)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tf_roi.onnx.export(keras.Model([features, boxes], crops), f"{folder}/model.onnx")
    """
    opset = checks.check_int("opset", opset, 16, 18)
    try:
        from tf_roi.onnx import conversion
    except ModuleNotFoundError as error:
        raise ImportError(f"{error}. ONNX export needs: pip install 'tf_roi[onnx]'") from None
    call, specs = tracing.flat_function(model_or_function, input_signature)
    with forms.exporting_to("onnx"):
        function = tf.function(call)
        tracing.refuse_bfloat16(function.get_concrete_function(*specs), "ONNX")
        conversion.write(function, specs, opset, os.fspath(path))
