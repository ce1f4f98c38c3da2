"""OpenVINO, which has no gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np
import openvino
from openvino import opset9 as ops

from benchmarks.tasks import Variant, channels_first, channels_last


class Graph:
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

    def runner(self, outputs: list[Any], threads: int) -> Callable[[], Any]:
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        model = openvino.Model(outputs, self.parameters)
        request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
        # Its fastest form: no copies, and the output buffer is reused.
        return lambda: request.infer(self.arrays, share_inputs=True, share_outputs=True)

    def variant(self, outputs: list[Any], threads: int, finish: Callable[..., Any]) -> Variant:
        if self.last:
            outputs = [ops.transpose(output, [0, 2, 3, 1]) for output in outputs]
        restore = np.asarray if self.last else channels_last
        return Variant(
            self.runner(outputs, threads),
            lambda returned: finish([restore(array) for array in returned.values()]),
        )


def in_both_layouts(task: Any, variant: Callable[[Graph], Variant]) -> dict[str, Variant]:
    if task.backward:
        return {}
    return {"channels_first": variant(Graph(False)), "channels_last": variant(Graph(True))}
