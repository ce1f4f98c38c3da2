"""ONNX Runtime."""

import numpy as np
from onnx import helper

from benchmarks.peers.onnx_runtime import runner
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant, channels_first, channels_last


def variants(task: RoiTask) -> dict[str, Variant]:
    if task.backward:
        return {}
    rois = np.column_stack([task.images, task.boxes]).astype(np.float32)
    inputs = {"features": channels_first(task.maps[0]), "rois": rois}
    size, scale = [task.work.output_size] * 2, 1 / task.work.strides[0]
    node = helper.make_node(
        "MaxRoiPool", list(inputs), ["crops"], pooled_shape=size, spatial_scale=scale
    )
    run = runner([node], inputs, task.threads)
    return {"channels_first": Variant(run, lambda crops: [channels_last(crops[0])])}
