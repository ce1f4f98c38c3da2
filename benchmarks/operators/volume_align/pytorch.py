"""PyTorch has no such operator, so this is `grid_sample` and a pool. Its grid is made untimed."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from benchmarks.operators.volume_align import VolumeTask
from benchmarks.peers.pytorch import on_cpu, planar
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant, channels_last


def make_variant(task: RoiTask, layout: str, device: str, dtype: Any) -> Variant:
    """For boxes of any kind in one image or volume."""
    [level] = task.levels
    maps = planar(level.features, layout, device, dtype).requires_grad_(task.backward)
    places = [
        np.stack(np.broadcast_arrays(*task.places_of(row, level.stride)), -1) for row in level.rows
    ]
    grid = np.concatenate(places) / (np.array(level.features.shape[1:-1]) - 1) * 2 - 1
    points = torch.from_numpy(grid[None, ..., ::-1].astype("f")).to(device, dtype)
    pool = getattr(functional, f"avg_pool{grid.shape[-1]}d")
    upstream = planar(np.concatenate(task.crops_gradient)[None], layout, device, dtype)

    def run() -> Any:
        samples = functional.grid_sample(maps, points, padding_mode="border", align_corners=True)
        crops = pool(samples, task.work.sampling_ratio)
        return crops, *(torch.autograd.grad(crops, maps, upstream) if task.backward else ())

    def results(returned: Any) -> list[np.ndarray]:
        crops, *gradients = (channels_last(x.detach().cpu()) for x in returned)
        return [crops.reshape(task.crops_shape), *gradients]

    return Variant(run, results)


def variants(task: VolumeTask) -> dict[str, Variant]:
    return on_cpu(task, make_variant)
