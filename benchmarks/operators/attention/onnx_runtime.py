"""ONNX Runtime, with GridSample for each level."""

import numpy as np
from onnx import helper

from benchmarks.operators.attention import AttentionTask, planes
from benchmarks.peers.onnx_runtime import runner
from benchmarks.tasks import Variant


def variants(task: AttentionTask) -> dict[str, Variant]:
    if task.backward:
        return {}
    nodes, inputs, parts = [], {"axis": np.array([3])}, []
    for level, arrays in enumerate(planes.of_levels(task)):
        maps, grid, weights, samples, terms, part = (f"{x}{level}" for x in "mgwstp")
        inputs |= dict(zip((maps, grid, weights), arrays, strict=True))
        nodes += [
            helper.make_node("GridSample", [maps, grid], [samples]),
            helper.make_node("Mul", [samples, weights], [terms]),
            helper.make_node("ReduceSum", [terms, "axis"], [part], keepdims=0),
        ]
        parts.append(part)
    run = runner([*nodes, helper.make_node("Sum", parts, ["sums"])], inputs, task.threads, ["sums"])
    return {"channels_first": Variant(run, lambda found: planes.restored(task, found[0]))}
