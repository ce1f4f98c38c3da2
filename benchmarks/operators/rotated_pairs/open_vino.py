"""OpenVINO, which has only the suppression."""

import numpy as np
from openvino import opset13 as ops

from benchmarks.operators.rotated_pairs import PairsTask
from benchmarks.peers.open_vino import Graph
from benchmarks.tasks import Variant


def variants(task: PairsTask) -> dict[str, Variant]:
    if not task.suppresses:
        return {}
    graph, boxes = (
        Graph(last=False),
        np.column_stack([task.boxes[:, :4], np.radians(task.boxes[:, 4])]),
    )
    limits = np.int64(len(boxes)), np.float32(task.iou_threshold), np.float32(0)
    node = ops.nms_rotated(
        graph.input(boxes[None]),
        graph.input(task.scores[None, None]),
        *map(ops.constant, limits),
        sort_result_descending=False,
    )
    run = graph.runner([node.output(0)], task.threads)
    return {"classes_first": Variant(run, lambda found: [found[0][found[0][:, 2] >= 0, 2]])}
