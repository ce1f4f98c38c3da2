"""OpenVINO."""

from openvino import opset9 as ops

from benchmarks.peers.open_vino import Graph, in_both_layouts
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant


def variants(task: RoiTask) -> dict[str, Variant]:
    def variant(graph: Graph) -> Variant:
        size = task.work.output_size
        crops = [
            ops.roi_align(
                graph.image(level.features),
                graph.input(level.boxes),
                graph.input(level.images),
                size,
                size,
                task.work.sampling_ratio,
                1 / level.stride,
                "avg",
                "half_pixel_for_nn",
            )
            for level in task.levels
        ]
        return graph.variant(crops, task.threads, lambda arrays: [task.merge(arrays)])

    # Its maximum agrees with neither of tf_roi's.
    return in_both_layouts(task, variant) if task.work.mode == "avg" else {}
