"""ONNX Runtime."""

import numpy as np
from onnx import helper

from benchmarks.peers.onnx_runtime import runner
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant, channels_first, channels_last


def variants(task: SamplingTask) -> dict[str, Variant]:
    if task.backward:
        return {}
    maps, offsets, kernel, mask = task.inputs
    given = [maps, kernel.transpose(3, 0, 1, 2), offsets, mask]
    inputs = dict(
        zip(("maps", "kernel", "offsets", "mask"), map(channels_first, given), strict=True)
    )
    inputs["bias"] = np.zeros(kernel.shape[3], np.float32)
    names = ["maps", "kernel", "offsets", "bias", "mask"]
    node = helper.make_node("DeformConv", names, ["result"], pads=[1] * 4)
    run = runner([node], inputs, task.threads, opset=19)
    return {"channels_first": Variant(run, lambda found: [channels_last(found[0])])}
