"""Chooses the ops that hold features, and has AI Edge Quantizer quantise only those."""

import re
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import algorithm_manager, qtyping, quantizer
from ai_edge_quantizer.utils import tfl_flatbuffer_utils as flatbuffers

from tf_roi.core.forms import POSITIONS_SCOPE

_Name = qtyping.TFLOperationName
_WEIGHTED = (_Name.CONV_2D, _Name.DEPTHWISE_CONV_2D, _Name.CONV_2D_TRANSPOSE, _Name.FULLY_CONNECTED)
# What a network does between its weights. Every stock form has an op that is not among these, such
# as a gather, a selection or an exponential, so no path of features leads through one.
_BETWEEN = {
    *("ADD", "MUL", "CONCATENATION", "RESHAPE", "TRANSPOSE", "PAD", "MEAN", "MAX_POOL_2D"),
    *("AVERAGE_POOL_2D", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "RELU", "HARD_SWISH"),
    "LOGISTIC",
}


def _sources_of_positions(graph: Any, has_weights: set[Any]) -> set[Any]:
    """The last ops with weights before the points at which something is sampled."""
    floats = {i for i, x in enumerate(graph.tensors) if x.type == qtyping.TensorType.FLOAT32}
    positions = {i for i in floats if POSITIONS_SCOPE in graph.tensors[i].name.decode()}
    sources = set()
    for op in reversed(graph.operators):
        if positions.intersection(op.outputs):
            if op in has_weights:
                sources.add(op)
            else:
                positions |= floats.intersection(op.inputs)
    return sources


def _feature_ops(model: Any) -> tuple[dict[Any, Any], set[int]]:
    """Each op that has weights, or lies on a path between two that have, with its kind.

    Also returns the tensors that those read and write, constants aside.
    """
    graph = model.subgraphs[0]
    kinds = {
        op: flatbuffers.TFL_OP_CODE_TO_NAME.get(model.operatorCodes[op.opcodeIndex].builtinCode)
        for op in graph.operators
    }
    computed = {*graph.inputs, *(tensor for op in graph.operators for tensor in op.outputs)}
    floats = {i for i in computed if graph.tensors[i].type == qtyping.TensorType.FLOAT32}
    weighted = {op for op in kinds if kinds[op] in _WEIGHTED and op.inputs[1] not in computed}
    weighted -= _sources_of_positions(graph, weighted)
    features: set[int] = set()
    after_weights = []
    for op, kind in kinds.items():
        is_between = kind and kind.name in _BETWEEN and floats & set(op.inputs) <= features
        if op in weighted or (is_between and floats & set(op.inputs)):
            features.update(op.outputs)
            after_weights.append(op)
    chosen, needed, written = {}, set[int](), set[int]()
    for op in reversed(after_weights):
        if kinds[op] in _WEIGHTED or needed.intersection(op.outputs):
            needed.update(op.inputs)
            written.update(op.outputs)
            chosen[op] = kinds[op]
    return chosen, floats & (needed | written)


def _ranges(
    model: bytes, tensors: set[int], samples: list[dict[str, np.ndarray]]
) -> dict[str, Any]:
    """The quantiser's own calibration reads every tensor, and fails on those of a loop."""
    interpreter = Interpreter(
        model_content=model,
        experimental_preserve_all_tensors=True,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    run, ranges = interpreter.get_signature_runner(), dict[str, Any]()
    details = [x for x in interpreter.get_tensor_details() if x["index"] in tensors]
    for sample in samples:
        run(**sample)
        for tensor in details:
            values = interpreter.get_tensor(tensor["index"])
            own = ranges.setdefault(tensor["name"], {"min": np.float32(0), "max": np.float32(0)})
            own["min"] = np.minimum(own["min"], values.min(keepdims=True))
            own["max"] = np.maximum(own["max"], values.max(keepdims=True))
            if not np.isfinite([own["min"], own["max"]]).all():
                raise ValueError(f"{tensor['name']} is not finite on representative_dataset")
    return ranges


def _bias_overflows(model: Any, op: Any, kind: Any, ranges: dict[str, Any]) -> bool:
    """A bias is stored as int32, in steps of the input's times those of its channel's weights.

    The quantiser lets that overflow, as for a channel whose weights are all zero.
    """
    tensors = model.subgraphs[0].tensors
    source, bias_place = (2, 3) if kind == _Name.CONV_2D_TRANSPOSE else (0, 2)
    if kind not in _WEIGHTED or len(op.inputs) <= bias_place or op.inputs[bias_place] < 0:
        return False
    weights, bias = (
        flatbuffers.get_tensor_data(tensors[op.inputs[i]], model.buffers) for i in (1, bias_place)
    )
    own = ranges.get(tensors[op.inputs[source]].name.decode())
    if own is None or bias is None:
        return False
    by_channel = np.moveaxis(weights, 3 if kind == _Name.DEPTHWISE_CONV_2D else 0, 0)
    weight_steps = np.abs(by_channel).reshape(len(by_channel), -1).max(1) / 127
    input_step = (own["max"] - own["min"]).item() / 255
    return bool(np.any(np.abs(bias) > 2**30 * input_step * weight_steps))


def _with_signature_of(original: bytes, quantized: bytes) -> bytes:
    """The quantiser can leave a result's name on the int8 tensor that the result is made from."""
    before, after = flatbuffers.read_model(original), flatbuffers.read_model(quantized)
    moved = dict(zip(before.subgraphs[0].outputs, after.subgraphs[0].outputs, strict=True))
    for old, new in zip(
        before.signatureDefs[0].outputs, after.signatureDefs[0].outputs, strict=True
    ):
        new.tensorIndex = moved[old.tensorIndex]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(after))


def quantize(model: bytes, kind: str, samples: list[dict[str, np.ndarray]]) -> bytes:
    tool = quantizer.Quantizer(bytearray(model))
    halves = qtyping.OpQuantizationConfig(
        weight_tensor_config=qtyping.TensorQuantizationConfig(
            16, dtype=qtyping.TensorDataType.FLOAT
        ),
        explicit_dequantize=True,
    )
    parsed = flatbuffers.read_model(model)
    ops, features = _feature_ops(parsed)
    ranges = None
    if kind == "int8" and ops:
        ranges = _ranges(model, features, samples)
        ops = {op: x for op, x in ops.items() if not _bias_overflows(parsed, op, x, ranges)}
    else:
        ops = {op: x for op, x in ops.items() if x in _WEIGHTED}
    for op, name in ops.items():
        pattern = f"^{re.escape(flatbuffers.get_op_scope(op, parsed.subgraphs[0].tensors))}$"
        if kind == "int8":
            tool.add_static_config(pattern, name, 8, 8)
        elif kind == "dynamic":
            tool.add_dynamic_config(pattern, name, 8)
        else:
            tool.update_quantization_recipe(
                pattern, name, halves, algorithm_manager.AlgorithmName.FLOAT_CASTING
            )
    if not ops:
        return model
    done = tool.quantize(ranges, enable_progress_bar=False, enable_progress_report=False)
    return _with_signature_of(model, bytes(done.quantized_model))
