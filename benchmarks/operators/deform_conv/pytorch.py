"""torchvision."""

from typing import Any

import torch
import torchvision

from benchmarks.peers.pytorch import differentiated, planar
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant


def _convolve(maps: Any, offsets: Any, kernel: Any, mask: Any) -> Any:
    return torchvision.ops.deform_conv2d(maps, offsets, kernel, padding=1, mask=mask)


def make_variant(task: SamplingTask, layout: str, device: str, dtype: Any) -> Variant:
    maps, offsets, kernel, mask = task.inputs
    given = [maps, offsets, kernel.transpose(3, 0, 1, 2), mask, task.upstream]
    *inputs, upstream = (planar(x, layout, device, dtype) for x in given)

    def restore(found: list[Any]) -> list[Any]:
        found = [x.movedim(1, -1) for x in found]
        return [x.movedim(0, -1) if place == 3 else x for place, x in enumerate(found)]

    return differentiated(task, _convolve, inputs, upstream, restore)


def variants(task: SamplingTask) -> dict[str, Variant]:
    """It would only copy tensors with their channels last."""
    torch.set_num_threads(task.threads)
    return {"channels_first": make_variant(task, "channels_first", "cpu", torch.float32)}
