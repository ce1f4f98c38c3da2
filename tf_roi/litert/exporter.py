"""Traces a model in stock ops, and converts it with TensorFlow's converter."""

import importlib.util
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core import checks, forms, tracing

Samples = Iterable[Any] | Callable[[], Iterable[Any]]
_ADVICE = "If that is in float16 or float64, build the model with the dtype 'float32'."


def export(
    model_or_function: Callable[..., Any],
    path: str | os.PathLike[str],
    input_signature: Sequence[Any] | None = None,
    *,
    quantize: str | None = None,
    representative_dataset: Samples | None = None,
) -> None:
    """Writes a LiteRT model that needs only built-in ops.

    Quantising changes the convolutions and dense layers, and what lies between them. Coordinates
    and what is computed from them stay float32, and so do the model's inputs and outputs. If LiteRT
    is installed, the file is written only once it has been loaded there.

    Args:
        model_or_function: A Keras model, a `tf.function` or a Python function.
        path: The file to write.
        input_signature: As for `tf_roi.onnx.export`, and so are the order and the names.
        quantize: None; `"dynamic"`, for int8 weights; `"float16"`, for float16 weights; or
            `"int8"`, for int8 weights and features.
        representative_dataset: For `"int8"`, typical inputs, or a function that yields them. Each
            item is a list with a batch for every input, or a dict of those by name.

    Example:

    >>> import tempfile
    >>> features, boxes = keras.Input((9, 9, 8), batch_size=1), keras.Input((5, 4), batch_size=1)
    >>> crops = tf_roi.layers.RoIAlign(7, box_format="xyxy", sampling_ratio=2)(features, boxes)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tf_roi.litert.export(keras.Model([features, boxes], crops), f"{folder}/model.tflite")
    """
    if quantize is not None:
        quantize = checks.check_choice("quantize", quantize, ("dynamic", "float16", "int8"))
        try:
            from tf_roi.litert import quantization
        except ModuleNotFoundError as error:
            raise ImportError(f"{error}. Quantising needs: pip install 'tf_roi[litert]'") from None
    if (quantize == "int8") != (representative_dataset is not None):
        raise ValueError(
            "quantize='int8' needs a representative_dataset, and nothing else takes one"
        )
    flat = tracing.Flat(model_or_function, input_signature)
    specs = flat.specs
    samples = [] if representative_dataset is None else _by_name(representative_dataset, specs)
    with forms.exporting_to("litert"):
        model = _convert(tf.function(lambda *inputs: flat(*inputs)).get_concrete_function(*specs))
    model = quantization.quantize(model, quantize, samples) if quantize else model
    model = _in_order(model, [spec.name for spec in specs], flat.result_names)
    if importlib.util.find_spec("ai_edge_litert"):
        _load(model, all(spec.shape.is_fully_defined() for spec in specs))
    Path(path).write_bytes(model)


def _in_order(model: bytes, inputs: list[str], results: list[str]) -> bytes:
    """The converter keeps the names, but programs in C and on Android go by position."""
    data = bytearray(model)
    root = _tf_private.read_litert_model(data)
    signature = root.SignatureDefs(0)
    graph = root.Subgraphs(signature.SubgraphIndex())
    for names, entry, positions in (
        (inputs, signature.Inputs, graph.InputsAsNumpy()),
        (results, signature.Outputs, graph.OutputsAsNumpy()),
    ):
        tensors = {entry(i).Name().decode(): entry(i).TensorIndex() for i in range(len(names))}
        positions[:] = [tensors[name] for name in names]  # A view of `data`.
    return bytes(data)


def _load(model: bytes, has_fixed_shapes: bool) -> None:
    from ai_edge_litert.interpreter import Interpreter

    try:
        interpreter = Interpreter(model_content=model)
        if has_fixed_shapes:  # An unknown size starts as 1, which may not suit the model.
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"LiteRT cannot load the converted model: {error}. {_ADVICE}") from None


def _convert(function: Any) -> bytes:
    if any(node.op.startswith("TfRoi>") for node in tracing.nodes_of(function)):
        raise ValueError(tracing.FROZEN_NATIVE_OP)
    tracing.refuse_bfloat16(function, "LiteRT")
    for tensor in [*function.inputs, *function.outputs]:
        if tensor.shape.num_elements() == 0:
            raise ValueError(
                f"{tensor.name} has shape {tensor.shape}, but LiteRT needs at least one value in "
                "each input and result. Pad the boxes, and pass their counts."
            )
    owner = tf.Module()
    owner.weights = list(function.variables)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], owner)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    try:
        return converter.convert()
    except Exception as error:
        missing = re.findall(r"^(?:TF Select|Custom) ops: (.*)", str(error), re.MULTILINE)
        if not missing:
            raise
        raise ValueError(
            f"LiteRT has no built-in form of {', '.join(missing)}. {_ADVICE}"
        ) from None


def _by_name(dataset: Samples, specs: list[tf.TensorSpec]) -> list[dict[str, np.ndarray]]:
    samples: list[dict[str, np.ndarray]] = []
    for item in dataset() if callable(dataset) else dataset:
        if isinstance(item, Mapping) and set(item) == {spec.name for spec in specs}:
            item = [item[spec.name] for spec in specs]
        arrays = [np.asarray(x) for x in (item if isinstance(item, (list, tuple)) else [item])]
        pairs = list(zip(specs, arrays, strict=False))
        if len(arrays) != len(specs) or not all(
            s.shape.is_compatible_with(x.shape) for s, x in pairs
        ):
            raise ValueError(
                f"item {len(samples)} of representative_dataset has shapes "
                f"{[x.shape for x in arrays]}, but the model takes {specs}"
            )
        samples.append({spec.name: x.astype(spec.dtype.as_numpy_dtype) for spec, x in pairs})
    if not samples:
        raise ValueError("representative_dataset is empty, but must have at least one item")
    return samples
