"""torchvision."""

import functools

import torchvision

from benchmarks.operators.position_sensitive import SensitiveTask
from benchmarks.operators.roi_align.pytorch import make_variant
from benchmarks.peers.pytorch import on_cpu
from benchmarks.tasks import Variant


def variants(task: SensitiveTask) -> dict[str, Variant]:
    crop = functools.partial(getattr(torchvision.ops, f"ps_{task.function}"), **task.settings)
    return on_cpu(task, functools.partial(make_variant, crop=crop))
