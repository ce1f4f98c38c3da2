"""OpenVINO."""

import numpy as np
from openvino import opset9 as ops

from benchmarks.peers.open_vino import Graph, in_both_layouts
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant


def variants(task: RoiTask) -> dict[str, Variant]:
    def variant(graph: Graph) -> Variant:
        rois = graph.input(np.column_stack([task.images, task.boxes]).astype(np.float32))
        size, scale = [task.work.output_size] * 2, 1 / task.work.strides[0]
        crops = ops.roi_pooling(graph.image(task.maps[0]), rois, size, scale, "max")
        return graph.variant([crops], task.threads, list)

    return in_both_layouts(task, variant)
