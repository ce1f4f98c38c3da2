"""torchvision."""

import functools
from typing import Any

import numpy as np
import torch
import torchvision

from benchmarks.peers.pytorch import on_cpu, planar
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant, channels_last


def make_variant(task: RoiTask, layout: str, device: str, dtype: Any, crop: Any = None) -> Variant:
    tensor = functools.partial(planar, device=device, dtype=dtype)
    crop = crop or getattr(torchvision.ops, task.operator)
    if task.operator == "roi_align":
        crop = functools.partial(crop, sampling_ratio=task.work.sampling_ratio, aligned=True)
    work = task.work
    maps = [tensor(level.features, layout).requires_grad_(task.backward) for level in task.levels]
    rois = [
        torch.from_numpy(np.column_stack([level.images, level.boxes])).to(device, dtype)
        for level in task.levels
    ]
    if task.backward:
        gradient = [
            tensor(task.crops_gradient[level.rows], "channels_first") for level in task.levels
        ]

    def run() -> Any:
        crops = [
            crop(features, boxes, work.output_size, 1 / stride)
            for features, boxes, stride in zip(maps, rois, work.strides, strict=True)
        ]
        return crops, torch.autograd.grad(crops, maps, gradient) if task.backward else ()

    def results(returned: Any) -> list[np.ndarray]:
        crops, gradients = (
            [channels_last(item.detach().float().cpu()) for item in items] for items in returned
        )
        return [task.merge(crops), *gradients]

    return Variant(run, results)


def can_do(task: RoiTask) -> bool:
    return task.work.mode == "avg"


def variants(task: RoiTask) -> dict[str, Variant]:
    return on_cpu(task, make_variant) if can_do(task) else {}
