"""OpenVINO."""

import numpy as np
from openvino import opset9 as ops

from benchmarks.operators.suppression import NmsTask
from benchmarks.peers.open_vino import Graph
from benchmarks.tasks import Variant


def variants(task: NmsTask) -> dict[str, Variant]:
    def variant(of_class: int) -> Variant:
        graph = Graph(last=False)
        node = ops.non_max_suppression(
            *map(graph.input, task.onnx_inputs()),
            np.int64(of_class),
            np.float32(task.work.iou_threshold),
            np.float32(task.work.score_threshold),
            sort_result_descending=False,
        )
        run = graph.runner([node.output(0)], task.threads)
        return Variant(run, lambda found: task.summary_of_onnx(found[0]))

    return task.by_limit_of_class(variant)
