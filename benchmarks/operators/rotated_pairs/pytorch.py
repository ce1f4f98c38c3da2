"""torchvision, which has only the overlap."""

from typing import Any

import torch
import torchvision

from benchmarks.operators.rotated_pairs import PairsTask
from benchmarks.peers.pytorch import without_layouts
from benchmarks.tasks import Variant


def can_do(task: PairsTask) -> bool:
    return not task.suppresses


def make_variant(task: PairsTask, layout: str, device: str, dtype: Any) -> Variant:
    boxes, others = (
        torch.from_numpy(x * [1, 1, 1, 1, -1]).to(device, dtype) for x in (task.boxes, task.others)
    )
    return Variant(
        lambda: torchvision.ops.box_iou(boxes, others, fmt="cxcywhr"), lambda x: [x.cpu().numpy()]
    )


def variants(task: PairsTask) -> dict[str, Variant]:
    return without_layouts(task, make_variant) if can_do(task) else {}
