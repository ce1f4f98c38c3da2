"""PyTorch."""

import functools
from typing import Any

import torch

from benchmarks.peers.pytorch import differentiated, on_cpu, planar
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant


def make_variant(task: SamplingTask, layout: str, device: str, dtype: Any) -> Variant:
    features, upstream = (planar(x, layout, device, dtype) for x in (task.inputs[0], task.upstream))
    return differentiated(
        task,
        functools.partial(torch.nn.functional.grid_sample, align_corners=False),
        [features, torch.from_numpy(task.inputs[1]).to(device, dtype)],
        upstream,
        lambda found: [x.movedim(1, -1) for x in found[:2]] + found[2:],
    )


def variants(task: SamplingTask) -> dict[str, Variant]:
    return on_cpu(task, make_variant)
