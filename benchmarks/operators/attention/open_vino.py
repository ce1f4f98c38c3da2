"""OpenVINO, with GridSample for each level."""

import functools

from openvino import opset9 as ops

from benchmarks.operators.attention import AttentionTask, planes
from benchmarks.peers.open_vino import Graph
from benchmarks.tasks import Variant


def variants(task: AttentionTask) -> dict[str, Variant]:
    if task.backward:
        return {}
    graph, parts = Graph(last=False), []
    for arrays in planes.of_levels(task):
        maps, grid, weights = map(graph.input, arrays)
        parts.append(ops.reduce_sum(ops.multiply(ops.grid_sample(maps, grid, {}), weights), [3]))
    run = graph.runner([functools.reduce(ops.add, parts)], task.threads)
    return {"channels_first": Variant(run, lambda found: planes.restored(task, found[0]))}
