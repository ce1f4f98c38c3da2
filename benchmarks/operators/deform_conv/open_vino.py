"""OpenVINO."""

from openvino import opset9 as ops

from benchmarks.peers.open_vino import Graph, in_both_layouts
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant, channels_first


def variants(task: SamplingTask) -> dict[str, Variant]:
    def variant(graph: Graph) -> Variant:
        maps, offsets, kernel, mask = task.inputs
        result = ops.deformable_convolution(
            graph.image(maps),
            graph.image(offsets),
            ops.constant(channels_first(kernel.transpose(3, 0, 1, 2))),
            strides=[1, 1],
            pads_begin=[1, 1],
            pads_end=[1, 1],
            dilations=[1, 1],
            mask=graph.image(mask),
            bilinear_interpolation_pad=True,
        )
        return graph.variant([result], task.threads, list)

    return in_both_layouts(task, variant)
