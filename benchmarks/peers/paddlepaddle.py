"""Paddle, which takes channels first only."""

from typing import Any

import numpy as np
import paddle

from benchmarks.tasks import RoiTask, Variant, channels_first, channels_last

VERSION = paddle.__version__


def roi_align(task: RoiTask) -> dict[str, Variant]:
    paddle.set_device("cpu")
    paddle.base.core.set_num_threads(task.threads)
    work = task.work
    maps = [
        paddle.to_tensor(channels_first(level.features), stop_gradient=not task.backward)
        for level in task.levels
    ]
    boxes = [paddle.to_tensor(level.boxes) for level in task.levels]
    counts = [
        paddle.to_tensor(np.bincount(level.images, minlength=work.images), "int32")
        for level in task.levels
    ]
    if task.backward:
        gradient = [
            paddle.to_tensor(channels_first(task.crops_gradient[level.rows]))
            for level in task.levels
        ]

    def run() -> Any:
        crops = [
            paddle.vision.ops.roi_align(*inputs, work.output_size, 1 / stride, work.sampling_ratio)
            for *inputs, stride in zip(maps, boxes, counts, work.strides, strict=True)
        ]
        return crops, paddle.grad(crops, maps, gradient) if task.backward else ()

    def results(returned: Any) -> list[np.ndarray]:
        crops, gradients = ([channels_last(item.numpy()) for item in items] for items in returned)
        return [task.merge(crops), *gradients]

    return {"channels_first": Variant(run, results)}
