"""Drives tf2onnx."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from tf2onnx import utils

from tf_roi.core import forms, onnx_form, tracing
from tf_roi.onnx import optimizing

_WIDE = (onnx.TensorProto.INT32, onnx.TensorProto.INT64, onnx.TensorProto.DOUBLE)


class Node:
    """A native op in tf2onnx's graph, as an ONNX form rewrites it. Tensors go by their names."""

    def __init__(self, graph: Any, node: Any) -> None:
        self._graph, self._node = graph, node
        self.inputs: list[str] = list(node.input)

    def __getitem__(self, attribute: str) -> Any:
        return self._node.get_attr_value(attribute)

    def constant(self, *values: int) -> str:
        array = np.array(values, np.int64)
        return self._graph.make_const(utils.make_name("tf_roi"), array).output[0]

    def make(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        """Adds another node, and returns its output."""
        return self._graph.make_node(op_type, list(inputs), attr=attributes).output[0]

    def as_float32(self, tensor: str) -> str:
        return self.make("Cast", tensor, to=onnx.TensorProto.FLOAT)

    def become(self, op_type: str, *inputs: str, **attributes: Any) -> None:
        self._graph.replace_inputs(self._node, list(inputs))
        self._node.type = op_type
        self._node.attr.clear()
        for name, value in attributes.items():
            self._node.set_attr(name, value)

    def follow_output(
        self, position: int, op_type: str, *other_inputs: str, **attributes: Any
    ) -> None:
        """Passes an output through another node, on its way to all that read it."""
        output = self._node.output[position]
        added = self._graph.make_node(op_type, [output, *other_inputs], attr=attributes)
        self._graph.insert_node_on_output(added, output)


def _rewrite_top_k(graph: Any, given: Any) -> None:
    node = Node(graph, given)
    count = node.make("Cast", node.inputs[1], to=onnx.TensorProto.INT64)
    index_type = graph.get_dtype(given.output[1])
    node.become("TopK", node.inputs[0], node.make("Reshape", count, node.constant(1)))
    graph.set_dtype(given.output[1], onnx.TensorProto.INT64)
    node.follow_output(1, "Cast", to=index_type)


def _rewrite_comparison(graph: Any, given: Any) -> None:
    """tf2onnx later makes a loop's counter int64, but not what that is compared with."""
    node = Node(graph, given)
    if graph.get_dtype(node.inputs[0]) == onnx.TensorProto.INT32:
        wide = (node.make("Cast", x, to=onnx.TensorProto.INT64) for x in node.inputs)
        node.become(given.type, *wide)


def _may_hold_zero(shape: Any) -> bool:
    return not shape.is_const() or 0 in shape.get_tensor_value(as_list=False)


def _rewrite(graph: Any, nodes: list[Any]) -> list[Any]:
    rewrites = {op.onnx.op_type: op.onnx.rewrite for op in forms.ALL_OPS if op.onnx}
    for node in list(nodes):
        if node.type in rewrites and onnx_form.MARK in node.name:
            rewrites[node.type](Node(graph, node))
            node.skip_conversion = True
        elif node.type in ("Select", "SelectV2"):
            # tf2onnx would otherwise multiply by the condition, and so spread NaN and infinity.
            node.set_attr("handles_nan", True)
        elif node.type == "Reshape" and _may_hold_zero(node.inputs[1]):
            # A computed shape may become a constant before `_allow_empty_tensors` sees it.
            node.set_attr("allowzero", 1)
        elif node.type == "Atan2" and graph.get_shape(node.output[0]) == []:
            # tf2onnx would give the angle a dimension.
            angle = Node(graph, node)
            angle.follow_output(0, "Reshape", angle.constant())
        elif node.type in ("Less", "Greater", "TopKV2") and graph.get_dtype(node.input[0]) in _WIDE:
            # tf2onnx would compare these in float32.
            (_rewrite_top_k if node.type == "TopKV2" else _rewrite_comparison)(graph, node)
            node.skip_conversion = True
    return graph.get_nodes()


def _all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _all_nodes(attribute.g)


def _allow_empty_tensors(graph: onnx.GraphProto) -> None:
    """ONNX reads a 0 in a shape as "the size before". In a computed shape, it means no boxes.

    This is for the reshapes that tf2onnx adds, whose constant zeros do mean the size before.
    """
    constants = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Reshape" and node.input[1] not in constants and not node.attribute:
            node.attribute.append(onnx.helper.make_attribute("allowzero", 1))


def _copy_loop_constants(graph: onnx.GraphProto) -> None:
    """OpenVINO refuses a loop whose body has one tensor as both an input and an output."""
    for body in [node.attribute[0].g for node in _all_nodes(graph) if node.op_type == "Loop"]:
        inputs = {tensor.name for tensor in body.input}
        for number, output in enumerate(body.output):
            if output.name in inputs:
                copy = f"{output.name}/again_{number}"
                body.node.append(onnx.helper.make_node("Identity", [output.name], [copy]))
                output.name = copy


class _Failures(logging.Handler):
    """tf2onnx only logs what it could not convert, and why."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.reasons: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info:
            self.reasons.append(f"{record.getMessage().split(' (fct=')[0]}: {record.exc_info[1]!r}")


def _is_not_about_a_stand_in(record: logging.LogRecord) -> bool:
    """tf2onnx warns that it does not know the shape of such an op's result."""
    return onnx_form.MARK not in record.getMessage()


def convert(function: Any, signature: Sequence[tf.TensorSpec], opset: int) -> onnx.ModelProto:
    logger, failures = logging.getLogger("tf2onnx"), _Failures()
    logger.addHandler(failures)
    logging.getLogger("tf2onnx.shape_inference").addFilter(_is_not_about_a_stand_in)

    def rewrite(graph: Any, nodes: list[Any]) -> list[Any]:
        try:
            return _rewrite(graph, nodes)
        except Exception as error:  # tf2onnx would go on, with the graph half rewritten.
            failures.reasons.append(f"tf_roi could not rewrite its ops: {error!r}")
            return graph.get_nodes()

    try:
        with optimizing.own_steps():
            model, _ = tf2onnx.convert.from_function(
                function, signature, opset, custom_rewriter=[rewrite]
            )
    finally:
        logger.removeHandler(failures)
    left = {
        node.op_type
        for node in _all_nodes(model.graph)
        if not onnx.defs.has(node.op_type, node.domain)
    }
    if failures.reasons:
        raise ValueError(f"tf2onnx could not convert the model. {'. '.join(failures.reasons)}")
    if any(name.startswith("TfRoi>") for name in left):
        raise ValueError(tracing.FROZEN_NATIVE_OP)
    if left:
        raise ValueError(
            f"the model uses {', '.join(sorted(left))}, which ONNX has no operator for"
        )
    _allow_empty_tensors(model.graph)
    _copy_loop_constants(model.graph)
    return model
