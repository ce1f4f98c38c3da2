"""PyTorch."""

from typing import Any

import torch

from benchmarks.operators.max_unpool import UnpoolTask
from benchmarks.peers.pytorch import on_cpu, planar
from benchmarks.tasks import Variant, channels_last


def make_variant(task: UnpoolTask, layout: str, device: str, dtype: Any) -> Variant:
    values = planar(task.values, layout, device, dtype).requires_grad_(task.backward)
    indices = planar(task.indices, layout, device, torch.int64)
    gradient = planar(task.maps_gradient, layout, device, dtype)

    def run() -> Any:
        maps = torch.nn.functional.max_unpool2d(values, indices, 2, output_size=task.size)
        return maps, *(torch.autograd.grad(maps, values, gradient) if task.backward else ())

    return Variant(run, lambda returned: [channels_last(x.detach().cpu()) for x in returned])


def variants(task: UnpoolTask) -> dict[str, Variant]:
    return on_cpu(task, make_variant)
