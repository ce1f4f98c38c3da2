"""Drives tf2onnx. This is the only module that imports the extra's packages."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from tf2onnx import utils

from tf_roi.onnx import forms


def _replace(graph: Any, node: Any, op_type: str, inputs: Sequence[str], **attributes: Any) -> None:
    graph.replace_inputs(node, list(inputs))
    node.type = op_type
    node.attr.clear()
    for name, value in attributes.items():
        node.set_attr(name, value)


def _constant(graph: Any, *values: int) -> str:
    return graph.make_const(utils.make_name("tf_roi"), np.array(values, np.int64)).output[0]


def _make(graph: Any, op_type: str, *inputs: str, **attributes: Any) -> str:
    return graph.make_node(op_type, list(inputs), attr=attributes).output[0]


def _scale(node: Any) -> float:
    return float(node.get_attr_value("scales")[0])


def _roi_align(graph: Any, node: Any) -> None:
    height, width = node.get_attr_value("output_size")
    _replace(
        graph,
        node,
        "RoiAlign",
        node.input,
        output_height=height,
        output_width=width,
        spatial_scale=_scale(node),
        sampling_ratio=max(node.get_attr_value("sampling_ratio"), 0),
        coordinate_transformation_mode="half_pixel"
        if node.get_attr_value("aligned")
        else "output_half_pixel",
        mode="avg" if node.get_attr_value("mode") == b"avg" else "max",
    )


def _roi_pool(graph: Any, node: Any) -> None:
    maps, boxes, images = node.input
    column = _make(
        graph,
        "Unsqueeze",
        _make(graph, "Cast", images, to=onnx.TensorProto.FLOAT),
        _constant(graph, 1),
    )
    rois = _make(graph, "Concat", column, boxes, axis=1)
    size = list(node.get_attr_value("output_size"))
    _replace(graph, node, "MaxRoiPool", [maps, rois], pooled_shape=size, spatial_scale=_scale(node))


def _max_pool(graph: Any, node: Any) -> None:
    padding = list(node.get_attr_value("padding_size") or ())
    border = (
        {"pads": padding * 2, "ceil_mode": node.get_attr_value("ceil_mode")}
        if padding
        else {"auto_pad": "SAME_UPPER"}
    )
    size, strides = (list(node.get_attr_value(name)) for name in ("pool_size", "strides"))
    _replace(graph, node, "MaxPool", node.input, kernel_shape=size, strides=strides, **border)
    # ONNX's indices count through the images and channels too.
    pixels = _make(graph, "ReduceProd", _make(graph, "Shape", node.input[0], start=2))
    within = graph.make_node("Mod", [node.output[1], pixels])
    graph.insert_node_on_output(within, node.output[1])


def _max_unpool(graph: Any, node: Any) -> None:
    size, values, indices = node.input
    shape = _make(graph, "Concat", _constant(graph, 1, 1), size, axis=0)
    _replace(
        graph, node, "MaxUnpool", [values, indices, shape], kernel_shape=[1, 1], strides=[1, 1]
    )


_HANDLERS = {
    "TfRoi>RoiAlign": _roi_align,
    "TfRoi>RoiPool": _roi_pool,
    "TfRoi>MaxPoolWithMask": _max_pool,
    "TfRoi>MaxUnpool": _max_unpool,
}


def _rewrite(graph: Any, nodes: list[Any]) -> list[Any]:
    for node in list(nodes):
        if node.type in _HANDLERS and forms.MARK in node.name:
            _HANDLERS[node.type](graph, node)
            node.skip_conversion = True
        elif node.type in ("Select", "SelectV2"):
            # tf2onnx would otherwise multiply by the condition, and so spread NaN and infinity.
            node.set_attr("handles_nan", True)
    return graph.get_nodes()


def _all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _all_nodes(attribute.g)


def _allow_empty_tensors(graph: onnx.GraphProto) -> None:
    """ONNX reads a 0 in a shape as "the size before". In a computed shape, it means no boxes."""
    constants = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Reshape" and node.input[1] not in constants and not node.attribute:
            node.attribute.append(onnx.helper.make_attribute("allowzero", 1))


def write(function: Any, signature: Sequence[tf.TensorSpec], opset: int, path: str) -> None:
    model, _ = tf2onnx.convert.from_function(function, signature, opset, custom_rewriter=[_rewrite])
    # tf2onnx only logs what it could not convert.
    left = {
        node.op_type
        for node in _all_nodes(model.graph)
        if not onnx.defs.has(node.op_type, node.domain)
    }
    if any(name.startswith("TfRoi>") for name in left):
        raise ValueError(
            "the model has a native op in a graph that cannot be traced again, such as a loaded "
            "SavedModel. Export the Keras model or Python function that it came from."
        )
    if left:
        raise ValueError(
            f"the model uses {', '.join(sorted(left))}, which ONNX has no operator for"
        )
    _allow_empty_tensors(model.graph)
    onnx.checker.check_model(model)
    onnx.save(model, path)
