"""A task's formula as a graph of ONNX Runtime."""

import functools
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from benchmarks.peers.onnx_runtime import runner
from benchmarks.tasks import FormulaTask, Variant


class _Tensor:
    def __init__(self, ops: "_Ops", name: str, length: int = 0) -> None:
        self.ops, self.name, self.length = ops, name, length

    def _apply(self, op_type: str, other: Any) -> "_Tensor":
        return self.ops.node(op_type, self, other)

    __add__, __sub__ = (
        functools.partialmethod(_apply, "Add"),
        functools.partialmethod(_apply, "Sub"),
    )
    __mul__ = functools.partialmethod(_apply, "Mul")
    __truediv__ = functools.partialmethod(_apply, "Div")


class _Ops:
    def __init__(self) -> None:
        self.nodes: list[Any] = []

    def node(self, op_type: str, *inputs: Any, **attributes: Any) -> _Tensor:
        names = [self._as_tensor(x).name for x in inputs]
        self.nodes.append(helper.make_node(op_type, names, [f"n{len(self.nodes)}"], **attributes))
        return _Tensor(self, self.nodes[-1].output[0])

    def _as_tensor(self, value: Any) -> _Tensor:
        if isinstance(value, _Tensor):
            return value
        return self.node("Constant", value=numpy_helper.from_array(np.asarray(value)))

    minimum = functools.partialmethod(node, "Min")
    maximum = functools.partialmethod(node, "Max")
    subtract = functools.partialmethod(node, "Sub")
    abs = functools.partialmethod(node, "Abs")
    matmul = functools.partialmethod(node, "MatMul")
    equal = functools.partialmethod(node, "Equal")
    less = functools.partialmethod(node, "Less")
    greater_equal = functools.partialmethod(node, "GreaterOrEqual")
    logical_or = functools.partialmethod(node, "Or")
    where = functools.partialmethod(node, "Where")

    def length(self, tensor: _Tensor) -> int:
        return tensor.length

    def max(self, tensor: _Tensor, axis: int) -> _Tensor:
        return self.node("ReduceMax", tensor, axes=[axis])

    def argmax(self, tensor: _Tensor, axis: int) -> _Tensor:
        return self.node("ArgMax", tensor, axis=axis)

    def any(self, flags: _Tensor, axis: int) -> _Tensor:
        highest = self.max(self.node("Cast", flags, to=TensorProto.UINT8), axis)
        return self.node("Cast", highest, to=TensorProto.BOOL)


def variants(task: FormulaTask) -> dict[str, Variant]:
    ops, inputs = _Ops(), {f"i{i}": x for i, x in enumerate(task.formula_inputs(whole=False))}
    outputs = task.formula(ops, [_Tensor(ops, name, len(x)) for name, x in inputs.items()])
    run = runner(ops.nodes, inputs, task.threads, [output.name for output in outputs])
    return {"formula": Variant(run, task.summary)}
