"""The CUDA backend as a contestant."""

from typing import Any

import numpy as np

from benchmarks.gpu import ops
from benchmarks.gpu.device import Device, Op
from benchmarks.tasks import RoiTask, Variant


def _variant(sequence: list[Op]) -> Variant:
    def results(_: Any) -> list[np.ndarray]:
        gradients = sequence[-1].outputs if len(sequence) > 1 else []
        return [
            array.download().astype(np.float32) for array in [sequence[0].outputs[0], *gradients]
        ]

    def run() -> None:
        for op in sequence:
            op()

    return Variant(run, results)


def _regions(device: Device, task: RoiTask, dtype: str) -> ops.Regions:
    return ops.Regions(
        [device.upload(level, dtype) for level in task.maps],
        device.upload(task.boxes),
        {"box_indices": device.upload(task.images)},
        device.upload(task.crops_gradient, dtype),
        task.work.strides,
    )


def roi_align(device: Device, task: RoiTask, dtype: str) -> Variant:
    settings = {"sampling_ratio": task.work.sampling_ratio, "aligned": True, "mode": "avg"}
    return _variant(ops.roi_align(_regions(device, task, dtype), settings, task.backward))
