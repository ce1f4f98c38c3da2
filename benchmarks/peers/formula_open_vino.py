"""A task's formula as a graph of OpenVINO."""

import types

from openvino import opset9

from benchmarks.peers.open_vino import Graph
from benchmarks.tasks import FormulaTask, Variant

_SAME_NAMES = ["minimum", "maximum", "abs", "equal", "less", "greater_equal", "logical_or"]
_OPS = types.SimpleNamespace(
    **{name: getattr(opset9, name) for name in _SAME_NAMES},
    subtract=opset9.subtract,
    where=opset9.select,
    matmul=lambda a, b: opset9.matmul(a, b, False, False),
    length=lambda tensor: tensor.shape[0],
    max=lambda tensor, axis: opset9.reduce_max(tensor, axis, True),
    argmax=lambda tensor, axis: opset9.convert(
        opset9.topk(tensor, 1, axis, "max", "index").output(1), "i64"
    ),
    any=lambda flags, axis: opset9.reduce_logical_or(flags, axis, True),
)


def variants(task: FormulaTask) -> dict[str, Variant]:
    graph = Graph(last=False)
    outputs = task.formula(_OPS, list(map(graph.input, task.formula_inputs(whole=False))))
    run = graph.runner(outputs, task.threads)
    return {"formula": Variant(run, lambda found: task.summary(list(found.values())))}
