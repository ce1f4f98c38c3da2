"""ONNX Runtime."""

import numpy as np
from onnx import helper

from benchmarks.peers.onnx_runtime import runner
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant, channels_first, channels_last


def variants(task: RoiTask) -> dict[str, Variant]:
    if task.backward or task.work.mode in ("max", "exact"):
        return {}
    nodes, inputs = [], {}
    for i, level in enumerate(task.levels):
        own = {
            f"features{i}": channels_first(level.features),
            f"boxes{i}": level.boxes,
            f"images{i}": level.images.astype(np.int64),
        }
        inputs.update(own)
        node = helper.make_node(
            "RoiAlign",
            list(own),
            [f"crops{i}"],
            output_height=task.work.output_size,
            output_width=task.work.output_size,
            sampling_ratio=task.work.sampling_ratio,
            spatial_scale=1 / level.stride,
            mode=task.work.mode.removeprefix("onnx_"),
        )
        nodes.append(node)
    run = runner(nodes, inputs, task.threads)
    return {
        "channels_first": Variant(run, lambda crops: [task.merge(list(map(channels_last, crops)))])
    }
