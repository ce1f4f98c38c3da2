"""Paddle."""

from typing import Any

import paddle

from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.peers.paddlepaddle import use_cpu
from benchmarks.tasks import Variant, channels_first, channels_last


def variants(task: MaxPoolTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    maps = paddle.to_tensor(channels_first(task.maps), stop_gradient=not task.backward)
    gradient = paddle.to_tensor(channels_first(task.values_gradient))

    def run() -> Any:
        window = task.size, task.stride, task.padding
        values, indices = getattr(paddle.nn.functional, f"max_pool{task.axes}d")(
            maps, *window, return_mask=True
        )
        return values, indices, *(paddle.grad(values, maps, gradient) if task.backward else ())

    return {"channels_first": Variant(run, lambda found: [channels_last(x.numpy()) for x in found])}
