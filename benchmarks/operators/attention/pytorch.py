"""PyTorch, with `grid_sample` for each level, as DETRs run without their CUDA extension."""

from typing import Any

import torch

from benchmarks.operators.attention import AttentionTask
from benchmarks.peers.pytorch import LAYOUTS, differentiated, on_cpu
from benchmarks.tasks import Variant


def make_variant(task: AttentionTask, layout: str, device: str, dtype: Any) -> Variant:
    def attend(values: Any, points: Any, weights: Any) -> Any:
        planes = values.permute(0, 2, 3, 1).flatten(0, 1)
        grid, shares = (x.transpose(1, 2).flatten(0, 1) for x in (2 * points - 1, weights))
        sums: Any = 0
        for size, pixels, own in task.work.levels():
            maps = planes[..., pixels].unflatten(2, size).contiguous(memory_format=LAYOUTS[layout])
            samples = torch.nn.functional.grid_sample(maps, grid[:, :, own], align_corners=False)
            sums = sums + (samples * shares[:, None, :, own]).sum(3)
        return sums.reshape(len(values), -1, sums.shape[2]).transpose(1, 2).contiguous()

    *inputs, upstream = (
        torch.from_numpy(x).to(device, dtype) for x in [*task.inputs, task.upstream]
    )
    return differentiated(task, attend, inputs, upstream)


def variants(task: AttentionTask) -> dict[str, Variant]:
    return on_cpu(task, make_variant)
