"""OpenVINO."""

from openvino import opset9 as ops

from benchmarks.peers.open_vino import Graph, in_both_layouts
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant


def variants(task: SamplingTask) -> dict[str, Variant]:
    def variant(graph: Graph) -> Variant:
        samples = ops.grid_sample(graph.image(task.inputs[0]), graph.input(task.inputs[1]), {})
        return graph.variant([samples], task.threads, list)

    return in_both_layouts(task, variant)
