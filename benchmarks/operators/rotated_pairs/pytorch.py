"""torchvision, which has only the overlap."""

import torch
import torchvision

from benchmarks.operators.rotated_pairs import PairsTask
from benchmarks.tasks import Variant


def variants(task: PairsTask) -> dict[str, Variant]:
    if task.suppresses:
        return {}
    torch.set_num_threads(task.threads)
    boxes, others = (
        torch.from_numpy(x) * torch.tensor([1, 1, 1, 1, -1]) for x in (task.boxes, task.others)
    )
    return {
        "eager": Variant(
            lambda: torchvision.ops.box_iou(boxes, others, fmt="cxcywhr"), lambda x: [x.numpy()]
        )
    }
