"""torchvision."""

import torch
import torchvision

from benchmarks.operators.rotated_pairs import PairsTask
from benchmarks.tasks import Variant


def variants(task: PairsTask) -> dict[str, Variant]:
    torch.set_num_threads(task.threads)
    boxes, others = (
        torch.from_numpy(x) * torch.tensor([1, 1, 1, 1, -1]) for x in (task.boxes, task.others)
    )
    scores = torch.from_numpy(task.scores)

    def run() -> torch.Tensor:
        if task.suppresses:
            return torchvision.ops.nms(boxes, scores, task.iou_threshold)
        return torchvision.ops.box_iou(boxes, others, fmt="cxcywhr")

    return {"eager": Variant(run, lambda found: [found.numpy()])}
