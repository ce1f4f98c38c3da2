"""OpenVINO, which has no gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np
import openvino
from openvino import opset9 as ops

from benchmarks.tasks import MaxPoolTask, RoiTask, Variant, channels_first, channels_last

VERSION = openvino.__version__.split("-")[0]


class _Graph:
    """Builds a model whose images come and go in one layout, and are channels first inside."""

    def __init__(self, last: bool) -> None:
        self.last = last
        self.parameters: list[Any] = []
        self.arrays: list[np.ndarray] = []

    def input(self, array: np.ndarray) -> Any:
        self.arrays.append(array)
        self.parameters.append(ops.parameter(array.shape, array.dtype))
        return self.parameters[-1]

    def image(self, array: np.ndarray) -> Any:
        if self.last:
            return ops.transpose(self.input(array), [0, 3, 1, 2])
        return self.input(channels_first(array))

    def variant(self, outputs: list[Any], threads: int, finish: Callable[..., Any]) -> Variant:
        if self.last:
            outputs = [ops.transpose(output, [0, 2, 3, 1]) for output in outputs]
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        model = openvino.Model(outputs, self.parameters)
        request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
        restore = np.asarray if self.last else channels_last
        # Its fastest form: no copies, and the output buffer is reused.
        return Variant(
            lambda: request.infer(self.arrays, share_inputs=True, share_outputs=True),
            lambda returned: finish([restore(array) for array in returned.values()]),
        )


def _in_both_layouts(task: Any, variant: Callable[[_Graph], Variant]) -> dict[str, Variant]:
    if task.backward:
        return {}
    return {"channels_first": variant(_Graph(False)), "channels_last": variant(_Graph(True))}


def roi_align(task: RoiTask) -> dict[str, Variant]:
    def variant(graph: _Graph) -> Variant:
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
    return _in_both_layouts(task, variant) if task.work.mode == "avg" else {}


def roi_pool(task: RoiTask) -> dict[str, Variant]:
    def variant(graph: _Graph) -> Variant:
        rois = graph.input(np.column_stack([task.images, task.boxes]).astype(np.float32))
        size, scale = [task.work.output_size] * 2, 1 / task.work.strides[0]
        crops = ops.roi_pooling(graph.image(task.maps[0]), rois, size, scale, "max")
        return graph.variant([crops], task.threads, list)

    return _in_both_layouts(task, variant)


def max_pool(task: MaxPoolTask) -> dict[str, Variant]:
    def variant(graph: _Graph) -> Variant:
        pads = [task.padding] * 2
        pooled = ops.max_pool(
            graph.image(task.maps), [task.stride] * 2, [1, 1], pads, pads, [task.size] * 2, axis=2
        )
        return graph.variant(pooled.outputs(), task.threads, list)

    return _in_both_layouts(task, variant)
