"""Traces a model with the forms that suit ONNX, and has it converted, named and checked."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tf_roi.core import checks, forms, tracing


def export(
    model_or_function: Callable[..., Any],
    path: str | os.PathLike[str],
    input_signature: Sequence[Any] | None = None,
    *,
    opset: int = 17,
    own_operators: bool = True,
) -> None:
    """Writes an ONNX model that needs no custom operator.

    Where ONNX's `RoiAlign`, `MaxRoiPool`, `MaxPool`, `MaxUnpool`, `GridSample` or
    `NonMaxSuppression` means the same, it is used. Everything else is written in stock ops. The
    file is written only once it has passed ONNX's full check and, if ONNX Runtime is installed,
    has been loaded there.

    Args:
        model_or_function: A Keras model, a `tf.function` or a Python function.
        path: The file to write.
        input_signature: A `tf.TensorSpec`, or a structure of them, for each argument. A Functional
            model, or a `tf.function` with a signature, needs none. A model with several inputs
            takes them in one list, or as several entries. Inputs and results keep their order, and
            take their names from specs, a dict's keys and a named tuple's fields. The others are
            `input_0`, `output_0` and so on.
        opset: From 16, the first whose `RoiAlign` can be aligned, to 18.
        own_operators: False uses none of those six, for a runtime that lacks or mistakes one.

    Example:

    >>> import tempfile
    >>> features, boxes = keras.Input((None, None, 8)), keras.Input((None, 4))
    >>> crops = tf_roi.layers.RoIAlign(7, box_format="xyxy")(features, boxes)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tf_roi.onnx.export(keras.Model([features, boxes], crops), f"{folder}/model.onnx")
    """
    opset = checks.check_int("opset", opset, 16, 18)
    own_operators = checks.check_flag("own_operators", own_operators)
    try:
        from tf_roi.onnx import checking, conversion, naming
    except ModuleNotFoundError as error:
        raise ImportError(f"{error}. ONNX export needs: pip install 'tf_roi[onnx]'") from None
    flat = tracing.Flat(model_or_function, input_signature)
    # ONNX takes any text as a name, and TensorFlow does not. So the names are given at the end.
    specs = [tf.TensorSpec(x.shape, x.dtype, f"input_{i}") for i, x in enumerate(flat.specs)]
    with forms.exporting_to("onnx" if own_operators else "plain_onnx"):
        function = tf.function(lambda *inputs: list(flat(*inputs).values()))
        tracing.refuse_bfloat16(function.get_concrete_function(*specs), "ONNX")
        model = conversion.convert(function, specs, opset)
    naming.give_names(model.graph, [x.name for x in flat.specs], flat.result_names)
    checking.save_checked(model, os.fspath(path))
