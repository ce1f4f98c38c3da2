"""Paddle, which takes channels first only."""

from typing import Any

import numpy as np
import paddle

from benchmarks.tasks import CoderTask, MaxPoolTask, RoiTask, Variant, channels_first, channels_last

VERSION = paddle.__version__


def _use_cpu(threads: int) -> None:
    paddle.set_device("cpu")
    paddle.base.core.set_num_threads(threads)


def roi_align(task: RoiTask) -> dict[str, Variant]:
    if task.work.mode != "avg":
        return {}
    _use_cpu(task.threads)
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


roi_pool = roi_align


def max_pool(task: MaxPoolTask) -> dict[str, Variant]:
    _use_cpu(task.threads)
    maps = paddle.to_tensor(channels_first(task.maps), stop_gradient=not task.backward)
    gradient = paddle.to_tensor(channels_first(task.values_gradient))

    def run() -> Any:
        window = task.size, task.stride, task.padding
        values, indices = paddle.nn.functional.max_pool2d(maps, *window, return_mask=True)
        return values, indices, *(paddle.grad(values, maps, gradient) if task.backward else ())

    return {"channels_first": Variant(run, lambda found: [channels_last(x.numpy()) for x in found])}


def box_coder(task: CoderTask) -> dict[str, Variant]:
    _use_cpu(task.threads)
    rows, anchors = paddle.to_tensor(task.rows), paddle.to_tensor(task.anchors)
    kind = "decode_center_size" if task.decodes else "encode_center_size"

    def run() -> Any:
        return paddle.vision.ops.box_coder(anchors, list(task.variance), rows, kind)

    return {"fused": Variant(run, lambda result: [result.numpy()])}
