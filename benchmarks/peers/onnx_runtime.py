"""ONNX Runtime, which has no gradients and takes channels first only."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper


def runner(
    nodes: list[Any],
    inputs: dict[str, np.ndarray],
    threads: int,
    wanted: Sequence[str] = (),
    opset: int = 16,
) -> Any:
    """Returns a function that runs the nodes, and returns the outputs `wanted`, or all."""
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in inputs.items()
    ]
    wanted = wanted or [name for node in nodes for name in node.output]
    outputs = list(map(helper.make_empty_tensor_value_info, wanted))
    graph = helper.make_graph(nodes, "benchmark", declared, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    runtime = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return lambda: runtime.run(None, inputs)
