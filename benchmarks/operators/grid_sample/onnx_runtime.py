"""ONNX Runtime."""

from onnx import helper

from benchmarks.peers.onnx_runtime import runner
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant, channels_first, channels_last


def variants(task: SamplingTask) -> dict[str, Variant]:
    if task.backward:
        return {}
    inputs = {"features": channels_first(task.inputs[0]), "grid": task.inputs[1]}
    run = runner([helper.make_node("GridSample", list(inputs), ["samples"])], inputs, task.threads)
    return {"channels_first": Variant(run, lambda found: [channels_last(found[0])])}
