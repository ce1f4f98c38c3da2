"""ONNX Runtime."""

from typing import Any

from onnx import helper

from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.peers.onnx_runtime import runner
from benchmarks.tasks import Variant, channels_first, channels_last


def variants(task: MaxPoolTask) -> dict[str, Variant]:
    if task.backward:
        return {}
    window: dict[str, Any] = {
        "kernel_shape": [task.size] * task.axes,
        "strides": [task.stride] * task.axes,
        "pads": [task.padding] * 2 * task.axes,
    }
    node = helper.make_node("MaxPool", ["maps"], ["values", "indices"], **window)
    run = runner([node], {"maps": channels_first(task.maps)}, task.threads)
    pixels = task.maps[0, ..., 0].size
    return {
        "channels_first": Variant(
            run, lambda x: [channels_last(x[0]), channels_last(x[1] % pixels)]
        )
    }
