"""OpenVINO."""

from openvino import opset15 as ops

from benchmarks.operators.rotated_align import RotatedTask
from benchmarks.peers.open_vino import Graph, in_both_layouts
from benchmarks.tasks import Variant


def variants(task: RotatedTask) -> dict[str, Variant]:
    def variant(graph: Graph) -> Variant:
        size, ratio = task.work.output_size, task.work.sampling_ratio
        crops = [
            ops.roi_align_rotated(
                graph.image(level.features),
                graph.input(task.turned[level.rows]),
                graph.input(level.images),
                size,
                size,
                ratio,
                1 / level.stride,
                False,
            )
            for level in task.levels
        ]
        return graph.variant(crops, task.threads, lambda arrays: [task.merge(arrays)])

    return in_both_layouts(task, variant)
