"""torchvision."""

from typing import Any

import numpy as np
import torch
import torchvision
from torchvision.models.detection._utils import Matcher

from benchmarks.operators.matching import MatchTask
from benchmarks.peers.pytorch import without_layouts
from benchmarks.tasks import Variant


def make_variant(task: MatchTask, layout: str, device: str, dtype: Any) -> Variant:
    anchors = torch.from_numpy(task.anchors).to(device, dtype)
    images = [
        torch.from_numpy(boxes[:count]).to(device, dtype)
        for boxes, count in zip(task.boxes, task.counts, strict=True)
    ]
    matcher = Matcher(*reversed(task.thresholds), allow_low_quality_matches=True)

    def results(matches: list[torch.Tensor]) -> list[np.ndarray]:
        """It gives one number for both index and state, so the rest is found again, untimed."""
        found: list[torch.Tensor] = []
        for boxes, own in zip(images, matches, strict=True):
            found += torchvision.ops.box_iou(boxes, anchors).max(0)
            found.append(torch.where(own >= 0, 1, own + 1))
        return task.summary([x.cpu().numpy() for x in found])

    return Variant(lambda: [matcher(torchvision.ops.box_iou(x, anchors)) for x in images], results)


def variants(task: MatchTask) -> dict[str, Variant]:
    return without_layouts(task, make_variant)
