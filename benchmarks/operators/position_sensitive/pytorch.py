"""torchvision."""

import functools
from typing import Any

import torchvision

from benchmarks.operators.position_sensitive import SensitiveTask
from benchmarks.operators.roi_align import pytorch
from benchmarks.peers.pytorch import on_cpu
from benchmarks.tasks import Variant


def make_variant(task: SensitiveTask, layout: str, device: str, dtype: Any) -> Variant:
    crop = functools.partial(getattr(torchvision.ops, f"ps_{task.function}"), **task.settings)
    return pytorch.make_variant(task, layout, device, dtype, crop)


def variants(task: SensitiveTask) -> dict[str, Variant]:
    return on_cpu(task, make_variant)
