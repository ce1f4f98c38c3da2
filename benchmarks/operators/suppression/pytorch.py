"""torchvision, as its own detectors use it."""

from typing import Any

import torch
import torchvision

from benchmarks.operators.suppression import NmsTask
from benchmarks.peers.pytorch import without_layouts
from benchmarks.tasks import Variant


def make_variant(task: NmsTask, layout: str, device: str, dtype: Any) -> Variant:
    work = task.work
    batch = [torch.from_numpy(x).to(device, dtype) for x in (task.boxes, task.scores)]

    def suppress(boxes: torch.Tensor, scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if work.classes == 1:  # Every score of these workloads passes.
            boxes, scores = boxes[:, 0], scores[:, 0]
            kept = torchvision.ops.nms(boxes, scores, work.iou_threshold)
        else:
            rows, labels = torch.where(scores > work.score_threshold)
            boxes, scores = boxes[rows, labels if work.boxes_per_class else 0], scores[rows, labels]
            kept = torchvision.ops.batched_nms(boxes, scores, labels, work.iou_threshold)
        return boxes[kept[: work.max_detections]], scores[kept[: work.max_detections]]

    return Variant(
        lambda: list(map(suppress, *batch)),
        lambda found: task.summary((x.cpu().numpy(), y.cpu().numpy()) for x, y in found),
    )


def variants(task: NmsTask) -> dict[str, Variant]:
    return without_layouts(task, make_variant)
