"""Traces a model with the forms that suit ONNX, converts it, and checks the result."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_roi import forms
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
    signature = _signature(model_or_function, input_signature)

    def call(*flat: tf.Tensor) -> Any:
        inputs = tf.nest.pack_sequence_as(signature, flat)
        if isinstance(model_or_function, keras.Model):
            return model_or_function(inputs[0] if len(inputs) == 1 else inputs, training=False)
        return model_or_function(*inputs)

    with forms.exporting_to("onnx"):
        conversion.write(tf.function(call), tf.nest.flatten(signature), opset, os.fspath(path))


def _signature(source: Any, given: Sequence[Any] | None) -> list[Any]:
    if given is None and isinstance(source, keras.Model) and getattr(source, "inputs", None):
        inputs = source.inputs[0] if isinstance(source, keras.Sequential) else source.input
        given = [keras.tree.map_structure(_spec_of, inputs)]
    given = getattr(source, "input_signature", None) if given is None else given
    if given is None:
        raise ValueError("input_signature is needed: a tf.TensorSpec for each argument")
    for spec in tf.nest.flatten(given):
        if not isinstance(spec, tf.TensorSpec):
            raise TypeError(
                f"input_signature holds {spec!r}, but ONNX takes only dense tensors, each given as "
                "a tf.TensorSpec. For ragged boxes, pass flat ones with boxes_per_image."
            )
    return list(given) if isinstance(given, Sequence) else [given]


def _spec_of(tensor: keras.KerasTensor) -> Any:
    if tensor.ragged:
        return tf.RaggedTensorSpec(tensor.shape, tensor.dtype)
    return tf.TensorSpec(tensor.shape, tensor.dtype, tensor.name)
