"""Traces a model in stock ops, and converts it with TensorFlow's converter."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tf_roi import forms, tracing
from tf_roi.settings import checks

Samples = Iterable[Any] | Callable[[], Iterable[Any]]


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
    and what is computed from them stay float32, and so do the model's inputs and outputs.

    Args:
        model_or_function: A Keras model, a `tf.function` or a Python function.
        path: The file to write.
        input_signature: As for `tf_roi.onnx.export`. The model's inputs have the names of the
            specs, or are `input_0`, `input_1` and so on.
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
    call, given = tracing.flat_function(model_or_function, input_signature)
    specs = [tf.TensorSpec(x.shape, x.dtype, x.name or f"input_{i}") for i, x in enumerate(given)]
    samples = [] if representative_dataset is None else _by_name(representative_dataset, specs)
    with forms.exporting_to("litert"):
        model = _convert(
            tf.function(lambda *flat: _named(call(*flat))).get_concrete_function(*specs)
        )
    Path(path).write_bytes(quantization.quantize(model, quantize, samples) if quantize else model)


def _named(results: Any) -> dict[str, tf.Tensor]:
    results = results._asdict() if hasattr(results, "_asdict") else results
    if isinstance(results, Mapping) and all(map(tf.is_tensor, results.values())):
        return dict(results)
    return {f"output_{i}": result for i, result in enumerate(tf.nest.flatten(results))}


def _convert(function: Any) -> bytes:
    if any(name.startswith("TfRoi>") for name in tracing.op_types(function)):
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
            f"LiteRT has no built-in form of {', '.join(missing)}. If those are in float16 or "
            "float64, build the model with the dtype 'float32'."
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
