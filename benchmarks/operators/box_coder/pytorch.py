"""torchvision."""

from typing import Any

import torch
from torchvision.models.detection._utils import BoxCoder

from benchmarks.operators.box_coder import CoderTask
from benchmarks.peers.pytorch import on_cpu
from benchmarks.tasks import Variant


def make_variant(task: CoderTask, layout: str, device: str, dtype: Any) -> Variant:
    """It does not broadcast, so the inputs are repeated for it, untimed."""
    coder = BoxCoder([1 / variance for variance in task.variance])
    rows, anchors = (
        torch.from_numpy(array).to(device, dtype).expand(task.shape).reshape(-1, 4)
        for array in (task.rows if task.decodes else task.rows[:, None], task.anchors)
    )
    code = coder.decode_single if task.decodes else coder.encode_single
    return Variant(lambda: code(rows, anchors), lambda x: [x.reshape(task.shape).cpu().numpy()])


def variants(task: CoderTask) -> dict[str, Variant]:
    return on_cpu(task, make_variant)
