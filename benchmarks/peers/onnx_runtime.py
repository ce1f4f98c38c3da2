"""ONNX Runtime, which has no gradients and takes channels first only."""

from typing import Any

import numpy as np
import onnxruntime
from onnx import helper

from benchmarks.tasks import MaxPoolTask, RoiTask, Variant, channels_first, channels_last

VERSION = onnxruntime.__version__


def _runner(nodes: list[Any], inputs: dict[str, np.ndarray], threads: int) -> Any:
    """Returns a function that runs the nodes, and returns all their outputs."""
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in inputs.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for node in nodes for name in node.output]
    graph = helper.make_graph(nodes, "benchmark", declared, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    runtime = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return lambda: runtime.run(None, inputs)


def roi_align(task: RoiTask) -> dict[str, Variant]:
    if task.backward or task.work.mode == "max":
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
    run = _runner(nodes, inputs, task.threads)
    return {
        "channels_first": Variant(run, lambda crops: [task.merge(list(map(channels_last, crops)))])
    }


def roi_pool(task: RoiTask) -> dict[str, Variant]:
    if task.backward:
        return {}
    rois = np.column_stack([task.images, task.boxes]).astype(np.float32)
    inputs = {"features": channels_first(task.maps[0]), "rois": rois}
    size, scale = [task.work.output_size] * 2, 1 / task.work.strides[0]
    node = helper.make_node(
        "MaxRoiPool", list(inputs), ["crops"], pooled_shape=size, spatial_scale=scale
    )
    run = _runner([node], inputs, task.threads)
    return {"channels_first": Variant(run, lambda crops: [channels_last(crops[0])])}


def max_pool(task: MaxPoolTask) -> dict[str, Variant]:
    if task.backward:
        return {}
    window: dict[str, Any] = {
        "kernel_shape": [task.size] * 2,
        "strides": [task.stride] * 2,
        "pads": [task.padding] * 4,
    }
    node = helper.make_node("MaxPool", ["maps"], ["values", "indices"], **window)
    run = _runner([node], {"maps": channels_first(task.maps)}, task.threads)
    pixels = task.maps.shape[1] * task.maps.shape[2]
    return {
        "channels_first": Variant(
            run, lambda x: [channels_last(x[0]), channels_last(x[1] % pixels)]
        )
    }
