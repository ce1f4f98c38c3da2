"""The CUDA backend as a contestant."""

from typing import Any

import numpy as np

from benchmarks.gpu import ops
from benchmarks.gpu.device import Device, Op
from benchmarks.tasks import CoderTask, MaxPoolTask, RoiTask, Variant


def _variant(sequence: list[Op], shown: int = 1) -> Variant:
    """The results are `shown` outputs of the first op, and then the gradients."""

    def results(_: Any) -> list[np.ndarray]:
        gradients = sequence[-1].outputs if len(sequence) > 1 else []
        arrays = [array.download() for array in [*sequence[0].outputs[:shown], *gradients]]
        return [x.astype(np.float32) if x.dtype == np.float16 else x for x in arrays]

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


def roi_pool(device: Device, task: RoiTask, dtype: str) -> Variant:
    return _variant(ops.roi_pool(_regions(device, task, dtype), {}, task.backward))


def max_pool(device: Device, task: MaxPoolTask, dtype: str) -> Variant:
    maps, upstream = (device.upload(array, dtype) for array in (task.maps, task.values_gradient))
    sides = {"pool_size": task.size, "strides": task.stride, "padding": task.padding}
    settings = {name: (side, side) for name, side in sides.items()} | {"ceil_mode": False}
    return _variant(ops.max_pool(maps, upstream, settings)[: 1 + task.backward], shown=2)


def box_coder(device: Device, task: CoderTask, dtype: str) -> Variant:
    inputs = [device.upload(array, dtype) for array in (task.rows, task.anchors, task.variance)]
    settings = {
        "box_format": "xyxy",
        "pairwise": not task.decodes,
        "pixel_offset": 0,
        "max_log_scale": task.max_log_scale,
    }
    return _variant([ops.box_coder(task.decodes, inputs, task.shape, settings)])
