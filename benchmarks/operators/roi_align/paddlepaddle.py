"""Paddle."""

from typing import Any

import numpy as np
import paddle

from benchmarks.peers.paddlepaddle import use_cpu
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant, channels_first, channels_last


def variants(task: RoiTask) -> dict[str, Variant]:
    if task.work.mode != "avg":
        return {}
    use_cpu(task.threads)
    work, crop = task.work, getattr(paddle.vision.ops, task.operator)
    settings = {"sampling_ratio": work.sampling_ratio} if task.operator == "roi_align" else {}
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
            crop(*inputs, work.output_size, 1 / stride, **settings)
            for *inputs, stride in zip(maps, boxes, counts, work.strides, strict=True)
        ]
        return crops, paddle.grad(crops, maps, gradient) if task.backward else ()

    def results(returned: Any) -> list[np.ndarray]:
        crops, gradients = ([channels_last(item.numpy()) for item in items] for items in returned)
        return [task.merge(crops), *gradients]

    return {"channels_first": Variant(run, results)}
