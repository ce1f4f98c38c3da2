"""OpenVINO."""

from openvino import opset9 as ops

from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.peers.open_vino import Graph, in_both_layouts
from benchmarks.tasks import Variant


def variants(task: MaxPoolTask) -> dict[str, Variant]:
    def variant(graph: Graph) -> Variant:
        pads = [task.padding] * 2
        pooled = ops.max_pool(
            graph.image(task.maps), [task.stride] * 2, [1, 1], pads, pads, [task.size] * 2, axis=2
        )
        return graph.variant(pooled.outputs(), task.threads, list)

    # With indices it takes seconds on a volume, and is far from the fastest on images.
    return in_both_layouts(task, variant) if task.axes == 2 else {}
