"""PyTorch."""

from typing import Any

import torch

from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.peers.pytorch import on_cpu, planar
from benchmarks.tasks import Variant, channels_last


def make_variant(task: MaxPoolTask, layout: str, device: str, dtype: Any) -> Variant:
    maps = planar(task.maps, layout, device, dtype).requires_grad_(task.backward)
    gradient = planar(task.values_gradient, layout, device, dtype)

    def run() -> Any:
        window = task.size, task.stride, task.padding
        values, indices = getattr(torch.nn.functional, f"max_pool{task.axes}d")(
            maps, *window, return_indices=True
        )
        gradients = torch.autograd.grad(values, maps, gradient) if task.backward else ()
        return values, indices, *gradients

    return Variant(run, lambda returned: [channels_last(x.detach().cpu()) for x in returned])


def variants(task: MaxPoolTask) -> dict[str, Variant]:
    return on_cpu(task, make_variant)
