"""Gives a converted graph's inputs and results the names that their model has for them."""

from collections.abc import Sequence

import onnx


def give_names(graph: onnx.GraphProto, inputs: Sequence[str], results: Sequence[str]) -> None:
    """No two tensors may share a name, so a result that has an input's gets `output_` before it."""
    names = list(inputs)
    for name in results:
        own = name
        while own in names or (own != name and own in results):
            own = f"output_{own}"
        names.append(own)
    # Through copies, since one tensor may be several results, or an input too.
    for number, result in enumerate(graph.output):
        copy = f"tf_roi/result_{number}"
        graph.node.append(onnx.helper.make_node("Identity", [result.name], [copy]))
        result.name = copy
    ends = [tensor.name for tensor in (*graph.input, *graph.output)]
    _rename(graph, {name: f"tf_roi/{name}" for name in names} | dict(zip(ends, names, strict=True)))


def _rename(graph: onnx.GraphProto, names: dict[str, str]) -> None:
    for tensor in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
        tensor.name = names.get(tensor.name, tensor.name)
    for node in graph.node:
        for tensors in (node.input, node.output):
            tensors[:] = [names.get(name, name) for name in tensors]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, names)
