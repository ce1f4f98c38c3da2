"""torchvision."""

from typing import Any

import torch
import torchvision

from benchmarks.operators.overlap import OverlapTask
from benchmarks.peers.pytorch import without_layouts
from benchmarks.tasks import Variant


def make_variant(task: OverlapTask, layout: str, device: str, dtype: Any) -> Variant:
    boxes, others = (torch.from_numpy(x).to(device, dtype) for x in (task.boxes, task.others))
    return Variant(lambda: torchvision.ops.box_iou(boxes, others), lambda x: [x.cpu().numpy()])


def variants(task: OverlapTask) -> dict[str, Variant]:
    return without_layouts(task, make_variant)
