"""PyTorch, as Detectron2 uses it: `grid_sample`, on a CPU only inside each box.

torchvision's own function rounds the boxes to whole pixels, so its results differ.
"""

import math
from typing import Any

import torch

from benchmarks.operators.paste import PasteTask
from benchmarks.peers.pytorch import without_layouts
from benchmarks.tasks import Variant
from harness.peers.detectron2 import sample


def paste_inside_boxes(masks: torch.Tensor, boxes: torch.Tensor, size: Any) -> torch.Tensor:
    planes = torch.zeros(len(masks), *size, dtype=torch.bool)
    for i, (x1, y1, x2, y2) in enumerate(boxes.tolist()):
        rows, columns = slice(int(y1), math.ceil(y2)), slice(int(x1), math.ceil(x2))
        planes[i, rows, columns] = (
            sample(masks[i : i + 1], boxes[i : i + 1], rows, columns)[0] >= 0.5
        )
    return planes


def make_variant(task: PasteTask, layout: str, device: str, dtype: Any) -> Variant:
    masks, boxes = (torch.from_numpy(x).to(device, dtype) for x in (task.masks, task.boxes))
    height, width = task.image_size

    def inside_boxes() -> torch.Tensor:
        return paste_inside_boxes(masks, boxes, task.image_size)

    def at_once() -> torch.Tensor:
        return sample(masks, boxes, slice(0, height), slice(0, width)) >= 0.5

    run = inside_boxes if device == "cpu" else at_once
    return Variant(run, lambda planes: task.summary([planes.cpu().numpy()]))


def variants(task: PasteTask) -> dict[str, Variant]:
    return without_layouts(task, make_variant)
